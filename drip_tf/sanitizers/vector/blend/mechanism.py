"""The blend as a frozen function of vectors and noise.

    release = anchor[code] + (ρ · latent + √(1 − ρ²) · noise) @ decode

The code stands for the service's answer, and its anchor is the mean training vector that got that
answer. The latent holds the vector's main directions that the service does not read, with each
secret's means and covariances evened out. What is left of a secret falls as ρ² or faster, and
likeness only as ρ. So ρ, the `signal`, is the dial.
"""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from scipy.special import ndtri, softmax

from drip_tf.sanitizers.arrays import Draws
from drip_tf.sanitizers.codes.coder import Coder, Partition

TINY = 1e-30


@dataclass(frozen=True)
class VectorReader:
    """Imitates the service, and guesses each secret. A model file can hold neither as code.

    It is linear, but for `hidden` units where the service is not.
    """

    inflow: np.ndarray  # (d, hidden + outputs)
    bias: np.ndarray
    last: np.ndarray  # (hidden, outputs)
    widths: np.ndarray  # how many outputs the service has, and then each secret
    decides: bool  # whether the service's outputs are the logits of decisions, or else numbers

    def __call__(self, vectors: np.ndarray) -> list[np.ndarray]:
        """The service's scores, and then the chances of each secret's classes."""
        total = vectors @ self.inflow.astype(vectors.dtype) + self.bias
        hidden = len(self.last)
        logits = np.maximum(total[:, :hidden], 0) @ self.last + total[:, hidden:]
        scores, *secrets = np.split(logits, np.cumsum(self.widths)[:-1], axis=1)
        if self.decides:
            # With a step where the decision changes, no code holds two decisions.
            decision = np.eye(scores.shape[1])[scores.argmax(axis=1)]
            scores = np.hstack([softmax(scores, axis=1), decision])
        return [scores, *(softmax(own, axis=1) for own in secrets)]


@dataclass(frozen=True)
class Remainder:
    """What a vector holds besides its code, as a latent of about unit variance in `rank` axes."""

    encode: np.ndarray  # (d, rank)
    decode: np.ndarray  # (rank, d), with orthogonal rows
    centres: np.ndarray  # (codes, rank)
    maps: np.ndarray  # (classes of all secrets, rank, rank): each whitens its class
    shifts: np.ndarray  # (classes of all secrets, rank)
    between: np.ndarray  # (rank,): the share of the variance that lies between people

    @property
    def rank(self) -> int:
        return len(self.decode)

    @property
    def reach(self) -> float:
        """The longest latent. Noise would not hide a vector that lies far out."""
        return self.rank**0.5 + 1

    def __call__(
        self, vectors: np.ndarray, code: np.ndarray, beliefs: list[np.ndarray]
    ) -> np.ndarray:
        latent = (vectors @ self.encode.astype(vectors.dtype)) - self.centres[code]
        start = 0
        for belief in beliefs:
            own = slice(start, start + belief.shape[1])
            latent = evened(latent, belief, self.maps[own]) - belief @ self.shifts[own]
            start = own.stop
        length = np.sqrt(np.einsum("ij,ij->i", latent, latent))
        return latent * (self.reach / np.maximum(length, self.reach))[:, None]


def evened(latent: np.ndarray, belief: np.ndarray, maps: np.ndarray) -> np.ndarray:
    """A release has no labels, so each class's map counts by the chance of that class."""
    total = np.zeros_like(latent)
    for chance, matrix in zip(belief.T, maps, strict=True):
        total += chance[:, None] * (latent @ matrix)
    return total


@dataclass(frozen=True)
class Blend:
    reader: VectorReader
    coder: Coder[Any]  # of the reader's outputs
    mixing: np.ndarray  # (codes, cells, released codes): logits, summed over the secrets
    anchors: np.ndarray  # (released codes, d)
    remainder: Remainder
    signal: float  # ρ
    rows_each: float  # vectors of a person in training
    length: float  # that every vector has, or 0

    @property
    def rank(self) -> int:
        return self.remainder.rank

    @property
    def signal_apart(self) -> float:
        """ρ where no person is named. Whoever pools a person's vectors then averages the noise."""
        return self.signal / self.rows_each**0.5

    def guess(self, vectors: np.ndarray) -> np.ndarray:
        """(vectors, secrets): the chance of each secret's last class."""
        return np.column_stack([belief[:, -1] for belief in self.reader(vectors)[1:]])

    def chances(self, vectors: np.ndarray) -> np.ndarray:
        """(vectors, released codes)."""
        return self._coded(self.reader(vectors))[1]

    def release(self, vectors: np.ndarray, draws: Draws) -> np.ndarray:
        outputs = self.reader(vectors)
        code, chances = self._coded(outputs)
        uniform = draws.uniform(1 + self.rank)
        passed = (chances.cumsum(axis=1) < uniform[:, :1]).sum(axis=1)
        released = np.minimum(passed, len(self.anchors) - 1)

        noise = ndtri(uniform[:, 1:])
        signal = np.full((len(vectors), 1), self.signal_apart)
        if draws.people is not None:
            # Noise varies within a person as their vectors do. With the very same noise on all
            # of them, their differences would be bare.
            between = self.remainder.between
            own = ndtri(draws.own_uniform(self.rank))
            noise = between**0.5 * noise + (1 - between) ** 0.5 * own
            signal[draws.people != ""] = self.signal
        latent = signal * self.remainder(vectors, code, outputs[1:])
        latent += np.sqrt(1 - signal**2) * noise
        if self.length:
            latent *= self._stretch(latent, released)[:, None]

        dtype = vectors.dtype
        release = latent.astype(dtype) @ self.remainder.decode.astype(dtype)
        release += self.anchors.astype(dtype)[released]
        return release

    def _coded(self, outputs: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        code, cells = self.coder(np.hstack(outputs), np.empty((len(outputs[0]), 0), int))
        return code, softmax(self.mixing[code, cells].sum(axis=0), axis=1)

    def _stretch(self, latent: np.ndarray, released: np.ndarray) -> np.ndarray:
        """The factor of the latent that gives `length`. Scaling the anchor would move the score."""
        variances, overlaps, room = self.length_terms()
        square = np.maximum(latent**2 @ variances, TINY)
        overlap = np.einsum("ij,ij->i", latent, overlaps[released])
        return (np.sqrt(overlap**2 + square * room[released]) - overlap) / square

    def length_terms(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each axis's squared length, its product with each anchor, and what each anchor lacks."""
        decode = self.remainder.decode
        room = np.maximum(self.length**2 - np.sum(self.anchors**2, axis=1), 0)
        return np.sum(decode**2, axis=1), self.anchors @ decode.T, room

    def fits(self, width: int) -> bool:
        """Whether the weights belong together, and to vectors of this width."""
        outputs = self.reader(np.zeros((1, width)))
        code, chances = self._coded(outputs)
        latent = self.remainder(np.zeros((1, width)), code, outputs[1:])
        return (
            (chances @ self.anchors + latent @ self.remainder.decode).shape == (1, width)
            and len(self.mixing) == len(self.remainder.centres) == len(self.coder.codes)
            and 0 <= self.signal <= 1 <= self.rows_each
        )

    def arrays(self) -> dict[str, np.ndarray]:
        parts = {"reader": self.reader, "remainder": self.remainder, "codes": self.coder.codes}
        parts |= {f"regions/{at}": region for at, region in enumerate(self.coder.regions)}
        arrays = {name: np.asarray(getattr(self, name)) for name in _PLAIN}
        for prefix, part in parts.items():
            arrays |= {f"{prefix}/{name}": np.asarray(own) for name, own in vars(part).items()}
        return arrays | {"blanks": self.coder.blanks}

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Self:
        def part(kind: Any, prefix: str) -> Any:
            return kind(*(arrays[f"{prefix}/{field.name}"] for field in fields(kind)))

        blanks = arrays["blanks"]
        regions = tuple(part(Partition, f"regions/{at}") for at in range(len(blanks)))
        return cls(
            reader=part(VectorReader, "reader"),
            coder=Coder(np.asarray, part(Partition, "codes"), regions, blanks),
            remainder=part(Remainder, "remainder"),
            **{name: arrays[name] for name in _PLAIN},
        )


_PLAIN = ("mixing", "anchors", "signal", "rows_each", "length")
