"""Release noise: by a key and each record's name, or by a seed and its position."""

import hashlib
import math
import numbers
import secrets
from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from drip_tf.errors import DripError

_WORDS_PER_BLOCK = 8  # one Philox counter value gives eight 32-bit words
_BITS = 23  # the most for which float32 holds the middle of every interval exactly
SHORTEST_KEY = 16  # bytes
_FEWEST_DISTINCT_BYTES = 6  # random bytes or hexadecimal digits all but never have fewer


def fresh_seed() -> int:
    """A seed from the operating system, for a release that is made in several chunks."""
    return secrets.randbits(128)


def uniform(rows: int, width: int, *, seed: int | None, offset: int = 0) -> np.ndarray:
    """(rows, width) float32 values strictly inside (0, 1), for the rows from position `offset`.

    Without a seed they are fresh from the operating system.
    """
    _check_whole("offset", offset)
    if seed is None:
        words = np.frombuffer(secrets.token_bytes(4 * rows * width), "<u4")
        return _between_zero_and_one(words.reshape(rows, width))
    _check_whole("seed", seed)
    blocks_per_row = math.ceil(width / _WORDS_PER_BLOCK)
    words_per_row = blocks_per_row * _WORDS_PER_BLOCK
    generator = np.random.Philox(key=_philox_key(seed), counter=int(offset) * blocks_per_row)
    word_pairs = generator.random_raw(rows * words_per_row // 2)
    words = word_pairs.astype("<u8", copy=False).view("<u4")
    return _between_zero_and_one(words.reshape(rows, words_per_row)[:, :width])


def normal(rows: int, width: int, *, seed: int | None, offset: int = 0) -> np.ndarray:
    """Standard normal noise, addressed as in `uniform`."""
    return ndtri(uniform(rows, width, seed=seed, offset=offset))


def keyed_uniform(key: bytes, names: Sequence[bytes], width: int) -> np.ndarray:
    """Like `uniform`, with a row for each name: SHAKE-256 of the key and that name."""
    # The digest has a fixed length, so no other key and name make up the same input.
    prefix = hashlib.sha512(b"drip person " + bytes(key)).digest()
    streams = [hashlib.shake_256(prefix + name).digest(4 * width) for name in names]
    return _between_zero_and_one(np.frombuffer(b"".join(streams), "<u4").reshape(-1, width))


def random_order(rows: int) -> np.ndarray:
    """A permutation from the operating system."""
    return np.argsort(np.frombuffer(secrets.token_bytes(8 * rows), "uint64"))


def check_key(key: object, name: str = "the key") -> None:
    """No message shows any of the key."""
    making = 'python -c "import secrets; print(secrets.token_hex(32))" > release.key'
    if not isinstance(key, bytes | bytearray):
        raise DripError(
            f"the key must be bytes, not {type(key).__name__}. "
            'Read it from its file, as Path("release.key").read_bytes() does.'
        )
    if len(key) < SHORTEST_KEY or len(set(key)) < _FEWEST_DISTINCT_BYTES:
        raise DripError(
            f"{name} is too short or too regular, so it could be guessed: it needs {SHORTEST_KEY} "
            f"random bytes or more. Make one with: {making}"
        )


def key_from(seed: int) -> bytes:
    """A key that is as secret as the seed."""
    _check_whole("seed", seed)
    return hashlib.sha256(f"drip key {int(seed)}".encode()).digest()


def _check_whole(name: str, value: object) -> None:
    if not isinstance(value, numbers.Integral) or value < 0:
        raise DripError(f"{name} must be a whole number, 0 or more, not {value!r}.")


def _philox_key(seed: int) -> int:
    """A hash, so that the stream is unrelated to that of a training run with the same number."""
    digest = hashlib.sha256(f"drip release {int(seed)}".encode()).digest()
    return int.from_bytes(digest[:16], "little")


def _between_zero_and_one(words: np.ndarray) -> np.ndarray:
    """The top bits of each 32-bit word choose an interval of (0, 1). Return its middle."""
    intervals = (words >> (32 - _BITS)).astype(np.float32)
    intervals += 0.5
    intervals *= 2.0**-_BITS
    return intervals
