"""One record has one release: a model's key, and the names that keyed noise follows."""

import hashlib
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import write_new
from drip_tf.names import by_caller, option
from drip_tf.noise import check_key

_LONGEST_KEY = 2**20  # bytes
_PSEUDONYM_BYTES = 12
_NOBODY = b"\xff"  # starts the name of a record without a person. No text has it in UTF-8.
_CONTENT_NAME = np.dtype([("start", "S1"), ("content", "<u8"), ("copy", "<u8")])


@dataclass(frozen=True, repr=False)
class ModelKey:
    """What a sanitizer knows of its key. A model file holds the `fingerprint` alone.

    A model of format 1 or 2 has none, and gets its key at its first release.
    """

    fingerprint: str | None = None
    secret: bytes | None = None  # once it has been made or read
    path: Path | None = None  # where it lies, for a model that was loaded from a file

    @classmethod
    def of(cls, secret: bytes) -> Self:
        return cls(_fingerprint(secret), secret)

    @classmethod
    def new(cls) -> Self:
        return cls.of(secrets.token_hex(32).encode())

    def opened(self) -> Self:
        """With its `secret`. A key that is missing or is another model's is refused."""
        if self.secret is not None:
            return self
        if self.fingerprint is None:
            return self._first()
        if self.path is None or not self.path.exists():
            place = "was not loaded with it" if self.path is None else f"{self.path} is missing"
            raise DripError(f"this model's key {place}. {_ways_on()}")
        secret = self.matching(read_key(self.path))
        if _fingerprint(secret) != self.fingerprint:
            raise DripError(f"{self.path} is not this model's key. {_ways_on()}")
        return replace(self, secret=secret)

    def at_hand(self) -> Self:
        """With its `secret` if that can be read, and else as it is. No key is made."""
        if self.fingerprint is None and (self.path is None or not self.path.exists()):
            return self
        with suppress(DripError):
            return self.opened()
        return self

    def matching(self, given: bytes) -> bytes:
        """`given`, less the line end that an editor may have added to this very key."""
        stripped = given.strip()
        return stripped if _fingerprint(stripped) == self.fingerprint else given

    def is_other(self, given: bytes) -> bool:
        """Whether the model has a key, and `given` is not that one."""
        return self.fingerprint not in (None, _fingerprint(self.matching(given)))

    def stored_beside(self, model: Path) -> Self:
        """Write the key beside a model, and return it. One that lies there is used in its place."""
        own = self.at_hand()  # a shared model has no key, and is saved without one
        path = key_path(model)
        if own.secret is None or write_new(path, own.secret):
            return own
        found = own.matching(read_key(path))
        check_key(found, str(path))
        return self.of(found)

    def _first(self) -> Self:
        key = self.new()
        if self.path is None:
            notice("this model had no key, and has one now. Save or pickle it again to keep that.")
            return key
        try:
            if self.path.exists() or not write_new(self.path, key.secret or b""):
                key = self.of(read_key(self.path))
                check_key(key.secret, str(self.path))
                return key
        except (DripError, OSError) as error:
            if self.path.exists():
                raise
            raise DripError(
                f"this model has no key yet, and {self.path} cannot be written. "
                f"Copy the model to a folder of your own, or give {option('key')}."
            ) from error
        notice(
            f"this model had no key, so {self.path} was made. Keep it with the model, and secret. "
            f"If earlier releases used a key of your own, go on giving that with {option('key')}."
        )
        return key


def _ways_on() -> str:
    name = by_caller(command="name it with --key-file", python="pass its bytes as key=")
    return (
        f"Put the key that was saved with the model beside it, or {name}. "
        "With any other key, people who were released before would leak more."
    )


def key_path(model: Path) -> Path:
    return model.with_name(f"{model.name}.key")


def read_key(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            key = file.read(_LONGEST_KEY + 1)
    except OSError as error:
        # The name is not repeated, since it may be the key itself, given by mistake.
        raise DripError(
            f"cannot read the key file: {error.strerror}. Check its path, and who may read it."
        ) from None
    if len(key) > _LONGEST_KEY:
        raise DripError("the key file is far too long for a key. Check that it is the right file.")
    return key


def _fingerprint(secret: bytes) -> str:
    return hashlib.sha256(b"drip fingerprint " + secret).hexdigest()[:32]


def pseudonyms(key: bytes, people: Sequence[str] | np.ndarray) -> list[str | None]:
    """A stand-in for each person, and None for a record without one.

    It starts with a letter, so that no spreadsheet takes it for a number.
    """
    own_key = hashlib.sha256(b"drip pseudonym " + key).digest()

    def stand_in(person: str) -> str:
        name = person.encode(errors="surrogatepass")
        return "p" + hashlib.blake2b(name, key=own_key, digest_size=_PSEUDONYM_BYTES).hexdigest()

    return [stand_in(person) if person else None for person in people]


class CopyCounter:
    """Numbers equal records in the order in which they come, from `first` on.

    If equal records shared their noise, a table of few values would be a substitution cipher.
    """

    def __init__(self, first: int = 0) -> None:
        self._first = first
        self._seen: list[np.ndarray] = []  # sorted runs of hashes, each under half the one before

    def __call__(self, content: np.ndarray) -> np.ndarray:
        order = np.argsort(content, kind="stable")
        ordered = content[order]
        earlier = np.arange(len(ordered)) - ordered.searchsorted(ordered)
        for run in self._seen:
            earlier += run.searchsorted(ordered, "right") - run.searchsorted(ordered)
        while self._seen and len(self._seen[-1]) <= 2 * len(ordered):
            ordered = np.concatenate([self._seen.pop(), ordered])
            ordered.sort(kind="stable")
        self._seen.append(ordered)
        copies = np.empty_like(earlier)
        copies[order] = earlier + self._first
        return copies


def record_names(
    people: np.ndarray | None, content: np.ndarray, copies: Callable[[np.ndarray], np.ndarray]
) -> list[bytes]:
    """What each record's noise follows: its person, or else its content and which copy it is."""
    if people is None:
        return content_names(content, copies(content))
    nameless = people == ""
    names = np.empty(len(content), dtype=object)
    names[nameless] = record_names(None, content[nameless], copies)
    names[~nameless] = [person.encode(errors="surrogatepass") for person in people[~nameless]]
    return names.tolist()


def content_names(content: np.ndarray, copy: np.ndarray | int) -> list[bytes]:
    names = np.empty(len(content), dtype=_CONTENT_NAME)
    names["start"] = _NOBODY
    names["content"] = content
    names["copy"] = copy
    return names.view(f"V{names.itemsize}").tolist()
