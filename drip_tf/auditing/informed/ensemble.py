"""The informed attacker's model."""

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import HistGradientBoostingRegressor

from drip_tf.auditing.informed.members import GrowingNetwork, Sample, Trees, best_ridge
from drip_tf.auditing.informed.soft_labels import SoftLabels

_BOOSTED_QUESTIONS = 3  # each costs trees of its own; the network answers all the others
_LEAST_WEIGHT = 0.05  # a few validation people can miss a leak by luck, so no member is silenced


class Ensemble:
    """A linear model, a network and boosting, weighted by how they do on `check`.

    `classes` is 0 for a number. Call `add` with each batch of releases, and `settle` after a round.
    """

    def __init__(
        self, labels: SoftLabels, classes: int, trees: Trees, first: Sample, check: Sample
    ) -> None:
        self.labels = labels
        self.classes = classes
        self.trees = trees
        self.check = check
        self.ridge = best_ridge(first, check)
        self.network = GrowingNetwork(trees.seed)
        self.network.learn(first, check)
        promise = correlations(self.network.predict(check.features), check.targets)
        self.questions = np.argsort(-promise, kind="stable")[:_BOOSTED_QUESTIONS]
        self._compact_check = self._for_trees(check)
        self._kept = [self._for_trees(first)]
        self._boosted: dict[int, HistGradientBoostingRegressor] = {}

    @property
    def values_a_row(self) -> int:
        """What each further row costs the trees."""
        return self._kept[0].features.shape[1] * len(self.questions)

    def add(self, lesson: Sample) -> None:
        self.network.learn(lesson, self.check)
        self._kept.append(self._for_trees(lesson))

    def settle(self) -> float:
        """Grow the trees anew on all releases so far, and return the score on `check`."""
        lesson = Sample(
            np.vstack([sample.features for sample in self._kept]),
            np.vstack([sample.targets for sample in self._kept]),
        )
        self._kept = [lesson]
        for index, question in enumerate(self.questions):
            self._boosted[question] = self.trees.fit(lesson, self._compact_check, index)
        members = self._members(self.check.features)
        weights = nnls(members.reshape(-1, members.shape[-1]), self.check.targets.ravel())[0]
        self.weights = weights + _LEAST_WEIGHT
        by_question = correlations(members @ self.weights, self.check.targets)
        return float(by_question[self.questions].mean())

    def predict(self, features: np.ndarray) -> np.ndarray:
        answers = self.labels.mean + self.labels.scale * (self._members(features) @ self.weights)
        if not self.classes:
            return answers[:, 0]
        scores = np.zeros((len(features), self.classes))
        scores[:, self.labels.classes] = answers
        if self.classes == 2:
            scores[:, 0] = 1 - scores[:, 1]
        return scores

    def _for_trees(self, sample: Sample) -> Sample:
        return Sample(self.trees.compact(sample.features), sample.targets[:, self.questions])

    def _members(self, features: np.ndarray) -> np.ndarray:
        """(rows, questions, members). The network stands in where a question has no trees."""
        network = self.network.predict(features)
        compact = self.trees.compact(features)
        trees = network.copy()
        for question, model in self._boosted.items():
            trees[:, question] = model.predict(compact)
        linear = self.ridge.predict(features).reshape(network.shape)
        return np.stack([linear, network, trees], axis=-1)


def correlations(predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    predictions = predictions - predictions.mean(axis=0)
    targets = targets - targets.mean(axis=0)
    spread = np.linalg.norm(predictions, axis=0) * np.linalg.norm(targets, axis=0)
    return np.sum(predictions * targets, axis=0) / np.maximum(spread, 1e-12)
