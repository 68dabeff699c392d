"""DCA: discriminant component analysis, from compressive privacy (Kung, 2017)."""

from typing import Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, TransformerMixin


def discriminant_directions(centred: np.ndarray, labels: np.ndarray, ridge: float) -> np.ndarray:
    """All d directions as columns, best first by between-class over total scatter.

    With L classes, the first L − 1 span the signal subspace, and the others the noise subspace.
    """
    classes, sizes = np.unique(labels, return_counts=True)
    means = np.array([centred[labels == label].mean(axis=0) for label in classes])
    between = means.T @ (means * sizes[:, None])
    total = centred.T @ centred
    penalty = ridge * np.trace(total) / len(total)
    _, worst_first = linalg.eigh(between, total + penalty * np.eye(len(total)))
    return worst_first[:, ::-1]


class DCA(TransformerMixin, BaseEstimator):
    """Keep only the signal subspace of the *public* classes `y`.

    `transform` maps the components back to the input's columns by least squares, so that a legacy
    model can read them.
    """

    def __init__(self, *, components: int | None = None, ridge: float = 1e-3) -> None:
        self.components = components
        self.ridge = ridge

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.mean_ = np.mean(X, axis=0, dtype=float)
        centred = X - self.mean_
        self.directions_ = self._directions(centred, np.asarray(y))
        self.readout_ = np.linalg.lstsq(centred @ self.directions_, centred)[0]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        components = (X - self.mean_) @ self.directions_
        return components @ self.readout_ + self.mean_

    def _directions(self, centred: np.ndarray, labels: np.ndarray) -> np.ndarray:
        kept = self.components or len(set(labels)) - 1
        return discriminant_directions(centred, labels, self.ridge)[:, :kept]
