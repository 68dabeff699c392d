"""Fit the remainder: take out what the service reads, and even out each secret's classes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import orth

from drip_tf.data.people import number_people
from drip_tf.sanitizers.vector.blend.mechanism import Remainder, evened
from drip_tf.sanitizers.vector.blend.questions import means_by
from drip_tf.sanitizers.vector.transport import principal

_MOST_REMOVED = 0.25  # of the dimensions, for the service and for the classes' means each
_LEAST_VARIANCE = 0.05  # of a class along an axis, which bounds how far it is stretched
_BETWEEN = (0.1, 0.9)
_USUAL_BETWEEN = 0.75  # where training shows nothing of how one person's vectors vary
_FEWEST_REPEATS = 20
_ROUNDING = 1e-6
_KINDRED = 2


@dataclass(frozen=True)
class CodedVectors:
    """Training vectors with all that the reader and the coder make of them."""

    vectors: np.ndarray
    people: np.ndarray
    code: np.ndarray
    decision: np.ndarray
    beliefs: list[np.ndarray]  # for each secret, (vectors, classes)
    truths: list[np.ndarray]  # the same as indicators, which are all 0 where it is unknown

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            vectors=self.vectors[rows],
            people=number_people(self.people[rows], len(rows)),
            code=self.code[rows],
            decision=self.decision[rows],
            beliefs=[belief[rows] for belief in self.beliefs],
            truths=[truth[rows] for truth in self.truths],
        )

    def latent(self, remainder: Remainder) -> np.ndarray:
        return remainder(self.vectors, self.code, self.beliefs)


@dataclass(frozen=True)
class Evening:
    """What a `Remainder` of any rank is made from."""

    data: CodedVectors
    centres: np.ndarray  # (codes, d): the anchor of each code's group
    read: np.ndarray  # (d, any): the directions that the service reads

    @cached_property
    def _axes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The principal directions of what is left, as columns; the map onto them; their variances.

        What the service's outputs predict of a vector goes too, by least squares. Another model of
        the same task reads that, and would take noise there for evidence.
        """
        data = self.data
        residuals = data.vectors - self.centres[data.code]
        read = _with_kindred(orth(_unit_columns(self.read), _ROUNDING), data.vectors)
        outputs = residuals @ read
        predicted = np.linalg.lstsq(outputs, residuals, rcond=_ROUNDING)[0]
        residuals -= outputs @ predicted
        gaps = orth(_unit_columns(self._mean_gaps(residuals)), _ROUNDING)
        residuals -= residuals @ gaps @ gaps.T
        least = np.mean(data.vectors**2) * _ROUNDING**2
        basis, variances = principal(residuals / len(residuals) ** 0.5, least=least)
        return basis, basis - read @ (predicted @ basis), variances

    @property
    def variances(self) -> np.ndarray:
        return self._axes[2]

    def remainder(self, rank: int) -> Remainder:
        data = self.data
        basis, onto, variances = (own[..., :rank] for own in self._axes)
        spread = np.sqrt(variances)
        encode = onto / spread
        centres = self.centres @ encode
        latent = data.vectors @ encode - centres[data.code]
        maps = []
        shifts = []
        for belief, truth in zip(data.beliefs, data.truths, strict=True):
            maps.append(_whiteners(latent, truth, data.people))
            latent = evened(latent, belief, maps[-1])
            shifts.append(truth.T @ latent / (truth.sum(axis=0)[:, None] + 1))
            latent -= belief @ shifts[-1]
        return Remainder(
            encode=encode,
            decode=(basis * spread).T,
            centres=centres,
            maps=np.concatenate(maps),
            shifts=np.concatenate(shifts),
            between=_share_between(latent, data.people),
        )

    def _mean_gaps(self, residuals: np.ndarray) -> np.ndarray:
        """(d, any): how the classes' means differ. With room for it, within each decision."""
        data = self.data
        gaps = sum(truth.shape[1] - 1 for truth in data.truths)
        decisions = np.unique(data.decision)
        parts = [data.decision == decision for decision in decisions]
        if gaps * len(parts) > _MOST_REMOVED * residuals.shape[1]:
            parts = [np.ones(len(residuals), dtype=bool)]
        found = []
        for rows in parts:
            for truth in data.truths:
                counts = truth[rows].sum(axis=0)
                means = (truth[rows].T @ residuals[rows])[counts > 0] / counts[counts > 0, None]
                found.append(means[1:] - means[:1])
        return np.vstack(found).T


def _with_kindred(read: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """`read`, and what more regularised models of the same outputs read, if there is room.

    Those lie near the span of W, ΣW, Σ²W and so on, as in partial least squares.
    """
    centred = vectors - vectors.mean(axis=0)
    room = int(_MOST_REMOVED * len(read)) // max(read.shape[1], 1)
    found = [read]
    for _ in range(min(_KINDRED, room - 1)):
        found.append(_unit_columns(centred.T @ (centred @ found[-1])))
    return orth(np.hstack(found), _ROUNDING)


def _unit_columns(directions: np.ndarray) -> np.ndarray:
    return directions / np.maximum(np.linalg.norm(directions, axis=0), 1e-300)


def _whiteners(latent: np.ndarray, truth: np.ndarray, people: np.ndarray) -> np.ndarray:
    """(classes, rank, rank). No class is corrected for what sampling explains (Ledoit and Wolf)."""
    rank = latent.shape[1]
    everyone = people.max() + 1
    maps = []
    for members in truth.T > 0:
        own = latent[members]
        departure = own.T @ own / max(len(own), 1) - np.eye(rank)
        headcount = max(len(np.unique(people[members])), 1)
        by_chance = rank * (rank + 1) * (1 / headcount - 1 / everyone)
        trusted = max(1 - by_chance / max(np.sum(departure**2), 1e-12), 0)
        variances, axes = np.linalg.eigh(np.eye(rank) + trusted * departure)
        maps.append(axes / np.sqrt(np.maximum(variances, _LEAST_VARIANCE)) @ axes.T)
    return np.array(maps)


def _share_between(latent: np.ndarray, people: np.ndarray) -> np.ndarray:
    sizes = np.bincount(people)
    repeats = len(people) - len(sizes)
    if repeats < _FEWEST_REPEATS:
        return np.full(latent.shape[1], _USUAL_BETWEEN)
    within = np.sum((latent - means_by(latent, people)[people]) ** 2, axis=0) / repeats
    return np.clip(1 - within / np.maximum(latent.var(axis=0), 1e-12), *_BETWEEN)
