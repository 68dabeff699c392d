"""The attackers of embeddings: those of tables, a forest, a kernel machine, and two that whiten first."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR

from drip_tf.auditing.attackers import default_attackers


def vector_attackers(kind: str, *, seed: int = 0) -> dict[str, BaseEstimator]:
    """For a secret of kind "classes" or "number". They expect vectors that went through `standardize`."""
    attackers, classes = default_attackers(kind, seed=seed), kind == "classes"
    kernel = SVC(C=3, class_weight="balanced") if classes else SVR(C=3)
    forest = RandomForestClassifier if classes else RandomForestRegressor
    return {
        **attackers,
        "forest": forest(max_features="sqrt", random_state=seed),
        "kernel": kernel,
        # A secret that is merely turned down is still there. Noise from rounding would drown the kernel, though.
        "whitened linear": make_pipeline(Whiten(floor=1e-6), attackers["linear"]),
        "whitened kernel": make_pipeline(Whiten(floor=3e-3), kernel),
    }


def standardize(vectors: np.ndarray, *, like: np.ndarray | None = None) -> np.ndarray:
    """Centre, and scale all dimensions by one factor, which keeps distances in proportion."""
    reference = (vectors if like is None else like).astype(np.float64)
    return (vectors - reference.mean(axis=0)) / (np.sqrt(reference.var(axis=0).mean()) or 1.0)


class Whiten(TransformerMixin, BaseEstimator):
    """Give unit variance to each principal direction whose spread is over `floor` times the largest."""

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
