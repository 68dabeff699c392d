"""Support vector machines with a Gaussian kernel, which BLAS computes.

libsvm computes it one pair at a time, which on wide vectors takes ten times as long.
"""

from collections.abc import Callable
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, SVR

_PENALTY = 3
_ROWS_AT_ONCE = 1000


class _KernelMachine(BaseEstimator):
    """The kernel's width is scikit-learn's default."""

    def _fit(self, model: SVC | SVR, X: np.ndarray, y: np.ndarray) -> Self:
        self.seen_ = np.asarray(X, dtype="float64")
        self.gamma_ = 1 / (X.shape[1] * (self.seen_.var() or 1))
        self.model_ = model.fit(rbf_kernel(self.seen_, gamma=self.gamma_), y)
        return self

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self._through(self.model_.predict, X)

    def _through(self, answer: Callable[[np.ndarray], np.ndarray], X: np.ndarray) -> np.ndarray:
        parts = np.array_split(X, len(X) // _ROWS_AT_ONCE + 1)
        kernels = (rbf_kernel(part, self.seen_, gamma=self.gamma_) for part in parts)
        return np.concatenate(list(map(answer, kernels)))


class KernelClassifier(ClassifierMixin, _KernelMachine):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self._fit(SVC(C=_PENALTY, kernel="precomputed", class_weight="balanced"), X, y)
        self.classes_ = self.model_.classes_
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return self._through(self.model_.decision_function, X)


class KernelRegressor(RegressorMixin, _KernelMachine):
    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        return self._fit(SVR(C=_PENALTY, kernel="precomputed"), X, y)
