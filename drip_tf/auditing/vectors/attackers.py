"""The attackers of embeddings: those of tables, a forest, a kernel machine, and two that whiten."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline

from drip_tf.auditing.attackers import Attackers, default_attackers
from drip_tf.auditing.attempts import AttackSuite, as_attacks
from drip_tf.auditing.cohort import Cohort
from drip_tf.auditing.effort import current_effort
from drip_tf.auditing.features.encoders import drawn_in
from drip_tf.auditing.folds import Rows
from drip_tf.auditing.leak import strongest
from drip_tf.auditing.report.data import INFORMED
from drip_tf.auditing.vectors.kernel import KernelClassifier, KernelRegressor
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import Label

_EXTREME = 50  # typical distances from a dimension's middle, which no real coordinate reaches
_PLAIN_REACH = 6  # the same, to which an extreme dimension keeps its values as they are
_WIDEST = 100  # times the usual dimension's spread
_PROBED_ROWS = 5000


def vector_attackers(kind: str, *, seed: int = 0) -> Attackers:
    """For a secret of kind "classes" or "number", and vectors that went through `standardize`."""
    attackers = default_attackers(kind, seed=seed)
    if current_effort().linear_only:
        return attackers
    if kind == "classes":
        kernel = KernelClassifier()
        forest = RandomForestClassifier(max_features="sqrt", random_state=seed)
    else:
        kernel = KernelRegressor()
        forest = RandomForestRegressor(max_features="sqrt", random_state=seed)
    return {
        **attackers,
        "forest": forest,
        "kernel": kernel,
        # A secret that is merely turned down is still there.
        "whitened linear": make_pipeline(Whiten(floor=1e-6), attackers["linear"]),
        # Whitened as far as that, the noise of rounding would drown the kernel.
        "whitened kernel": make_pipeline(Whiten(floor=3e-3), kernel),
    }


class Standardizer:
    """Centres, and scales all dimensions by one factor, which keeps distances in proportion.

    First it draws in what would flatten everything else: a fill value, or one huge dimension.
    """

    def __init__(self, reference: np.ndarray) -> None:
        probes = reference[:: max(len(reference) // _PROBED_ROWS, 1)].astype(np.float64)
        # By the distinct values, since a fill value can be the commonest.
        distinct = [np.unique(column) for column in probes.T]
        self.middle = np.array([np.median(values) for values in distinct])
        spread = np.array([np.median(np.abs(values - np.median(values))) for values in distinct])
        usual = np.median(spread[spread > 0]) if spread.any() else 1.0
        self.spread = np.where(spread > 0, spread, usual)
        self.unit = np.where(self.spread > _WIDEST * usual, usual, self.spread)
        farthest = np.abs(reference - self.middle).max(axis=0)
        self.wild = np.flatnonzero((farthest > _EXTREME * self.spread) | (self.unit < self.spread))
        tamed = self.tamed(reference)
        self.mean = tamed.mean(axis=0)
        self.scale = np.sqrt(tamed.var(axis=0).mean()) or 1.0

    def tamed(self, vectors: np.ndarray) -> np.ndarray:
        tamed = vectors.astype(np.float64)
        wild = self.wild
        distance = (tamed[:, wild] - self.middle[wild]) / self.spread[wild]
        # Twice, so that even 1e37 ends up within a few spreads.
        distance = drawn_in(drawn_in(distance, _PLAIN_REACH), _PLAIN_REACH)
        tamed[:, wild] = distance * self.unit[wild]
        return tamed

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return (self.tamed(vectors) - self.mean) / self.scale


def standardize(vectors: np.ndarray, *, like: np.ndarray | None = None) -> np.ndarray:
    return Standardizer(vectors if like is None else like)(vectors)


class Whiten(TransformerMixin, BaseEstimator):
    """Unit variance for each principal direction whose spread is over `floor` times the largest."""

    def __init__(self, *, floor: float) -> None:
        self.floor = floor

    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.mean_ = X.mean(axis=0)
        _, spread, directions = np.linalg.svd(X - self.mean_, full_matrices=False)
        kept = max(int((spread > self.floor * spread[0]).sum()), 1)
        self.map_ = directions[:kept].T * np.sqrt(len(X)) / np.maximum(spread[:kept], 1e-12)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean_) @ self.map_


def quick_vector_leak(
    release: np.ndarray, secret: Label, person: np.ndarray, held_out: np.ndarray
) -> Estimate:
    """For a search: a linear model and a kernel machine, who hold a sanitizer without noise.

    They learn from all other people's vectors, and are scored on those that are `held_out`.
    """
    team = vector_attackers(secret.kind)
    attackers = {name: team[name] for name in ("linear", "kernel")}
    rows = Rows(standardize(release), np.arange(len(release)))
    split = Cohort(person, held_out, seed=0).raw_split(secret)
    attempts = AttackSuite(attackers, rows, {INFORMED: rows}).attempts(split)
    return strongest(attack.leak for attack in as_attacks(attempts))
