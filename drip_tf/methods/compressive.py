"""Compressive privacy (Kung, 2017): linear projections chosen from class labels."""

from typing import Self

import numpy as np
from scipy import linalg
from sklearn.base import BaseEstimator, TransformerMixin


def _discriminant_directions(centred: np.ndarray, labels: np.ndarray, ridge: float) -> np.ndarray:
    """All d directions, best first by between-class over total scatter. The first L − 1 carry the class means."""
    means = np.array([centred[labels == label].mean(axis=0) for label in np.unique(labels)])
    between = means.T @ (means * np.unique(labels, return_counts=True)[1][:, None])
    total = centred.T @ centred
    return linalg.eigh(between, total + ridge * np.trace(total) / len(total) * np.eye(len(total)))[
        1
    ][:, ::-1]


class _Projection(TransformerMixin, BaseEstimator):
    """`transform` maps the components back to the input's columns by least squares, for a legacy model to read."""

    def __init__(self, *, components: int | None = None, ridge: float = 1e-3) -> None:
        self.components, self.ridge = components, ridge

    def _directions(self, centred: np.ndarray, labels: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.mean_ = np.mean(X, axis=0, dtype=float)
        centred = X - self.mean_
        self.directions_ = self._directions(centred, np.asarray(y))
        self.readout_ = np.linalg.lstsq(centred @ self.directions_, centred)[0]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean_) @ self.directions_ @ self.readout_ + self.mean_


class DCA(_Projection):
    """Discriminant component analysis: keep only the signal subspace of the *public* classes `y`."""

    def _directions(self, centred: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return _discriminant_directions(centred, labels, self.ridge)[
            :, : self.components or len(set(labels)) - 1
        ]


class DPCA(_Projection):
    """Desensitized PCA: principal components within the noise subspace of the *private* classes `y`."""

    def _directions(self, centred: np.ndarray, labels: np.ndarray) -> np.ndarray:
        noise = linalg.orth(
            _discriminant_directions(centred, labels, self.ridge)[:, len(set(labels)) - 1 :]
        )
        return noise @ np.linalg.svd(centred @ noise, full_matrices=False)[2][: self.components].T
