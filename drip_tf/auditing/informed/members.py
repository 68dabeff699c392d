"""The regressors that the informed attacker is made of."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge
from sklearn.neural_network import MLPRegressor

from drip_tf.auditing.effort import current_effort

_ROWS_A_LEAF = 2000
_PEOPLE_A_LEAF = 50  # however often they are released, few people bear out few leaves
_FEWEST_LEAVES = 6
_MOST_LEAVES = 500  # what is left after a good sanitizer lies in rare combinations of values
_MANY_ROWS = 100_000
_HIDDEN = (128, 64)
_FEWEST_STEPS = 60  # between two checks
_RIDGES = (0.001, 0.03, 0.3, 3.0)  # for each row
_RIDGE_ROWS = 50_000


@dataclass(frozen=True)
class Sample:
    """Released rows, and (rows, questions) targets of mean 0 and variance about 1."""

    features: np.ndarray
    targets: np.ndarray

    def error(self, prediction: np.ndarray) -> float:
        return float(np.mean((prediction - self.targets) ** 2))


def best_ridge(lesson: Sample, check: Sample) -> Ridge:
    """The linear model whose penalty does best on `check`."""
    features = lesson.features[:_RIDGE_ROWS]
    targets = lesson.targets[:_RIDGE_ROWS]
    models = [Ridge(ridge * len(features)).fit(features, targets) for ridge in _RIDGES]
    shape = check.targets.shape
    return min(models, key=lambda model: check.error(model.predict(check.features).reshape(shape)))


class Trees:
    """Boosting, for rows of this many `people`. `categories` are the runs of indicators."""

    def __init__(self, categories: Sequence[range], people: int, seed: int) -> None:
        self.categories = [span for span in categories if len(span) > 2]
        self.people = people
        self.seed = seed

    def compact(self, features: np.ndarray) -> np.ndarray:
        """Indicators as one code for each column, on which trees split faster and better."""
        spanned = [index for span in self.categories for index in span]
        codes = [
            features[:, span.start : span.stop] @ np.arange(1, len(span) + 1, dtype=np.float32)
            for span in self.categories
        ]
        return np.column_stack([*codes, np.delete(features, spanned, axis=1)])

    def fit(self, lesson: Sample, check: Sample, question: int) -> HistGradientBoostingRegressor:
        """Both samples are compact."""
        rows = len(lesson.targets)
        draws = max(rows // self.people, 1)
        leaves = min(max(rows // _ROWS_A_LEAF, 31), self.people // _PEOPLE_A_LEAF)
        model = HistGradientBoostingRegressor(
            learning_rate=0.18 if rows > _MANY_ROWS else 0.1,
            max_iter=current_effort().trees,
            max_leaf_nodes=int(np.clip(leaves, _FEWEST_LEAVES, _MOST_LEAVES)),
            min_samples_leaf=max(min(self.people // 20, 20), 2 * draws),
            l2_regularization=8 * draws,
            max_features=0.4,
            categorical_features=list(range(len(self.categories))) or None,
            early_stopping=True,
            n_iter_no_change=12,
            random_state=self.seed,
        )
        return model.fit(
            lesson.features,
            lesson.targets[:, question],
            X_val=check.features,
            y_val=check.targets[:, question],
        )


class GrowingNetwork:
    """Goes on learning from one batch of releases after another, and keeps its best weights."""

    def __init__(self, seed: int) -> None:
        self.generator = np.random.default_rng(seed)
        self.model = MLPRegressor(
            hidden_layer_sizes=_HIDDEN, alpha=1e-3, shuffle=False, random_state=seed
        )
        self.best = self.model
        self.best_error = np.inf
        self.lessons = 0

    def learn(self, lesson: Sample, check: Sample) -> None:
        rows = len(lesson.targets)
        # Ever larger batches quieten the steps, as a falling learning rate would.
        batch = int(np.clip(rows // 400, min(rows, 16), 256)) * 2 ** min(self.lessons // 2, 3)
        self.model.set_params(batch_size=min(batch, rows))
        checks = current_effort().checks
        length = max(rows // checks, _FEWEST_STEPS * min(batch, rows, 64))
        order = np.resize(self.generator.permutation(rows), (checks, length))
        for part in order:
            targets = lesson.targets[part]
            self.model.partial_fit(lesson.features[part], targets.squeeze())
            error = check.error(self.model.predict(check.features).reshape(check.targets.shape))
            if error < self.best_error:
                self.best_error = error
                self.best = copy.deepcopy(self.model)
        self.lessons += 1

    def predict(self, features: np.ndarray) -> np.ndarray:
        return self.best.predict(features).reshape(len(features), -1)
