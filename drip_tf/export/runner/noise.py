"""Noise that follows a secret key, and a record's person or else its content."""

import decimal
import hashlib
import math
import os
import re
import struct
from collections.abc import Iterable
from typing import Any

import numpy as np

from .reading import Entry, fold

_SHORTEST_KEY = 16  # bytes
_FEWEST_DISTINCT_BYTES = 6
_IN_THOUSANDS = r"(\d{1,3}(?:[,'\s]\d{3})+)(?:\.0+)?|(\d{1,3}(?:\.\d{3}){2,})(?:,0+)?"


def checked_key(key: bytes, fingerprint: str | None) -> bytes:
    """`key`, less the line end that an editor may have added to the model's own."""
    if (
        not isinstance(key, bytes)
        or len(key) < _SHORTEST_KEY
        or len(set(key)) < _FEWEST_DISTINCT_BYTES
    ):
        raise ValueError(
            f"the key must be {_SHORTEST_KEY} random bytes or more. Give those of MODEL.drip.key."
        )
    digest = hashlib.sha256(b"drip fingerprint " + key.strip()).hexdigest()
    return key.strip() if digest[:32] == fingerprint else key


def uniform_noise(key: bytes, name: bytes | None, count: int) -> list[float]:
    """Strictly inside (0, 1). Without a `name` it is fresh from the operating system."""
    if name is None:
        stream = os.urandom(4 * count)
    else:
        prefix = hashlib.sha512(b"drip person " + key).digest()
        stream = hashlib.shake_256(prefix + name).digest(4 * count)
    return [((word >> 9) + 0.5) / 2**23 for word in struct.unpack(f"<{count}I", stream)]


def name_of_person(people: Entry, cell: Any) -> bytes:
    """One spelling for 1007, 1007.0, "001007" and "1,007". It is empty for a gap."""
    name = "" if cell is None else fold(cell)
    if name in people["gap_words"]:
        return b""
    if found := re.fullmatch(_IN_THOUSANDS, name):
        name = re.sub(r"\D", "", found[1] or found[2])
    elif re.fullmatch(r"\d(\.\d+e\+?|e\+)\d\d?", name):
        name = f"{decimal.Decimal(name):f}"
    if whole := re.fullmatch(r"0*(\d+?)(?:[.,]0+)?", name):
        name = whole[1]
    return name.encode(errors="surrogatepass")


def name_of_content(values: Iterable[float]) -> bytes:
    return b"\xff" + hash_of(values).to_bytes(16, "little")


def hash_of(values: Iterable[float]) -> int:
    bits = 0
    for value in values:
        finite = np.nan_to_num(value, nan=math.pi)
        bits = mixed(bits ^ int.from_bytes(struct.pack(">d", finite + 0.0)))
    return bits


def mixed(bits: int) -> int:
    """The finalizer of SplitMix64."""
    bits %= 2**64
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB % 2**64
    return bits ^ bits >> 31
