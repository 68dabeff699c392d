"""Release noise. With a seed, a row's noise depends on the seed and the row's position alone."""

import hashlib
import numbers
import secrets

import numpy as np
from scipy.special import ndtri

from drip_tf.errors import DripError

_PER_BLOCK = 8  # one Philox counter value gives eight 32-bit words


def fresh_seed() -> int:
    """A seed from the operating system, for a release that is made in several chunks."""
    return secrets.randbits(128)


def uniform(rows: int, width: int, *, seed: int | None, offset: int = 0) -> np.ndarray:
    """(rows, width) float32 values strictly inside (0, 1), for the rows from position `offset` on.

    The key is a hash of the seed, so the stream is unrelated to that of a training run with the same number.
    """
    for name, value in (("seed", 0 if seed is None else seed), ("offset", offset)):
        if not isinstance(value, numbers.Integral) or value < 0:
            raise DripError(f"{name} must be a whole number, 0 or more, not {value!r}.")
    digest = hashlib.sha256(
        f"drip release {fresh_seed() if seed is None else int(seed)}".encode()
    ).digest()
    blocks = -(-width // _PER_BLOCK)
    generator = np.random.Philox(
        key=int.from_bytes(digest[:16], "little"), counter=int(offset) * blocks
    )
    words = generator.random_raw(rows * blocks * 4).astype("<u8", copy=False).view("<u4")
    top = words.reshape(rows, blocks * _PER_BLOCK)[:, :width] >> 9
    return (top.astype(np.float32) + np.float32(0.5)) * np.float32(2.0**-23)


def normal(rows: int, width: int, *, seed: int | None, offset: int = 0) -> np.ndarray:
    """Standard normal noise, addressed as in `uniform`."""
    return ndtri(uniform(rows, width, seed=seed, offset=offset))
