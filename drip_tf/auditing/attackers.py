"""The attackers: scikit-learn estimators by name, which users can extend."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.neural_network import MLPClassifier, MLPRegressor

from drip_tf.auditing.leak import Secret

Attackers = Mapping[str, BaseEstimator]
_RAREST_CLASS = 5


def default_attackers(kind: str, *, seed: int = 0) -> dict[str, BaseEstimator]:
    """A linear model, gradient boosting and a neural network, for a secret of kind "classes" or "number".

    They expect numbers of about unit scale.
    """
    boosting = {"max_iter": 300, "early_stopping": True, "validation_fraction": 0.15, "random_state": seed}
    network = {"hidden_layer_sizes": (64,), "alpha": 1e-3, "early_stopping": True, "random_state": seed}
    if kind == "number":
        return {
            "linear": RidgeCV(alphas=np.logspace(-2, 3, 11)),
            "boosting": HistGradientBoostingRegressor(**boosting),
            "network": _ProperRegressor(**network),
        }
    return {
        "linear": LogisticRegression(max_iter=300),
        "boosting": HistGradientBoostingClassifier(**boosting),
        "network": _ProperClassifier(**network),
    }


class _SmallBatches:
    """On a few hundred rows, batches of 200 would stop early before the network had taken many steps."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Any:
        self.batch_size = int(np.clip(len(X) // 25, 1, 200))
        return super().fit(X, y)  # type: ignore[misc]


class _ProperRegressor(_SmallBatches, MLPRegressor):
    pass


class _ProperClassifier(_SmallBatches, MLPClassifier):
    """Stops early on likelihood. Accuracy does not move while a weak leak of an unbalanced secret is learned."""

    def _score(self, X: np.ndarray, y: np.ndarray, sample_weight: Any = None) -> float:
        right = self._forward_pass_fast(X, check_input=False)
        right = np.hstack([1 - right, right]) if right.shape[1] == 1 else right
        return float(np.log(right[np.arange(len(y)), np.searchsorted(self.classes_, y)] + 1e-7).mean())


class Trained:
    """A copy of an attacker, fitted on the rows whose secret is known."""

    def __init__(self, attacker: BaseEstimator, features: np.ndarray, secret: Secret) -> None:
        self.classes, self.model, rows = secret.classes, None, secret.known
        if secret.classes is None:
            self.mean, self.scale = np.nanmean(secret.values), np.nanstd(secret.values) or 1.0
            target = (secret.values - self.mean) / self.scale
        else:
            # Early stopping splits by class, and fails on a class that has too few rows to split.
            counts = secret.counts()
            common = np.flatnonzero(counts >= _RAREST_CLASS)
            rows, target = np.isin(secret.values, common), np.nan_to_num(secret.values).astype(int)
            self.prior = counts / max(counts.sum(), 1)
            if len(common) < 2:
                return
        model = clone(attacker)
        if model.get_params().get("early_stopping") is True and rows.sum() < 20 * len(secret.classes or "12"):
            model.set_params(early_stopping=False)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            self.model = model.fit(features if rows.all() else features[rows], target[rows])

    def predict(self, features: np.ndarray) -> np.ndarray:
        """Numbers in the secret's own unit, or (rows, classes) scores: probabilities if the attacker has them."""
        if self.model is None:
            return np.tile(self.prior, (len(features), 1))
        if self.classes is None:
            return self.model.predict(features) * self.scale + self.mean
        if hasattr(self.model, "predict_proba"):
            scores, absent = self.model.predict_proba(features), 0.0
        elif hasattr(self.model, "decision_function"):
            scores, absent = self.model.decision_function(features), -1e9
            scores = scores if scores.ndim == 2 else np.column_stack([-scores, scores])
        else:
            scores, absent = self.model.predict(features)[:, None] == self.model.classes_, 0.0
        full = np.full((len(features), len(self.classes)), absent)
        full[:, self.model.classes_] = scores
        return full
