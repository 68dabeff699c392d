"""The informed attacker's model."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls

from drip_tf.auditing.informed.members import GrowingNetwork, GrowingTrees, Sample, best_ridge
from drip_tf.auditing.informed.soft_labels import SoftLabels

_BOOSTED_QUESTIONS = 3  # each costs trees of its own; the network answers all the others
_LEAST_WEIGHT = 0.05


class Ensemble:
    """A linear model, a network and boosting, weighted by how they do on the validation people."""

    def __init__(self, labels: SoftLabels, classes: int) -> None:
        self.labels = labels
        self.classes = classes

    def begin(
        self, lesson: Sample, check: Sample, new_trees: Callable[[], GrowingTrees], seed: int
    ) -> None:
        """The first round, which also settles which questions are worth trees."""
        self.ridge = best_ridge(lesson, check)
        self.network = GrowingNetwork(seed)
        self.network.learn(lesson, check)
        promise = correlations(self.network.predict(check.features), check.targets)
        chosen = np.argsort(-promise, kind="stable")[:_BOOSTED_QUESTIONS]
        self.trees = {int(question): new_trees() for question in chosen}
        self.checked = {question: np.zeros(len(check.targets)) for question in self.trees}
        self._grow(lesson, check)

    def learn(self, lesson: Sample, check: Sample) -> None:
        self.network.learn(lesson, check)
        self._grow(lesson, check)

    def predict(self, features: np.ndarray) -> np.ndarray:
        compact = self._compact(features)
        boosted = {question: trees.predict(compact) for question, trees in self.trees.items()}
        answers = self._members(features, boosted) @ self.weights
        answers = self.labels.mean + self.labels.scale * answers
        if not self.classes:
            return answers[:, 0]
        scores = np.zeros((len(features), self.classes))
        scores[:, self.labels.classes] = answers
        if self.classes == 2:
            scores[:, 0] = 1 - scores[:, 1]
        return scores

    def _grow(self, lesson: Sample, check: Sample) -> None:
        """Add trees, weigh the members anew, and note the score."""
        taught = self._compact(lesson.features)
        checked = self._compact(check.features)
        for question, trees in self.trees.items():
            self.checked[question] = trees.learn(
                Sample(taught, lesson.targets[:, question]),
                Sample(checked, check.targets[:, question]),
                self.checked[question],
            )
        members = self._members(check.features, self.checked)
        weights = nnls(members.reshape(-1, members.shape[-1]), check.targets.ravel())[0]
        # A few validation people can miss a leak by luck, so no member is silenced altogether.
        self.weights = weights + _LEAST_WEIGHT
        by_question = correlations(members @ self.weights, check.targets)
        self.score = float(np.sort(by_question)[-_BOOSTED_QUESTIONS:].mean())

    def _compact(self, features: np.ndarray) -> np.ndarray:
        return next(iter(self.trees.values())).compact(features)

    def _members(self, features: np.ndarray, boosted: dict[int, np.ndarray]) -> np.ndarray:
        """(rows, questions, members). The network stands in where a question has no trees."""
        network = self.network.predict(features)
        trees = network.copy()
        for question, prediction in boosted.items():
            trees[:, question] = prediction
        linear = self.ridge.predict(features).reshape(network.shape)
        return np.stack([linear, network, trees], axis=-1)


def correlations(predictions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    predictions = predictions - predictions.mean(axis=0)
    targets = targets - targets.mean(axis=0)
    spread = np.linalg.norm(predictions, axis=0) * np.linalg.norm(targets, axis=0)
    return np.sum(predictions * targets, axis=0) / np.maximum(spread, 1e-12)
