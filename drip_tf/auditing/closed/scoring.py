"""Scoring a closed environment's algorithms on one test set and its release."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from drip_tf.auditing.closed.certificate import AlgorithmScore, PersonScore
from drip_tf.auditing.closed.metrics import accuracy, privacy_of
from drip_tf.auditing.closed.records import LaidOut
from drip_tf.auditing.leak import measure
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import Label
from drip_tf.data.verification import MOST_ROWS, Pairs
from drip_tf.errors import DripError
from drip_tf.limits import DEFAULT_LIMIT
from drip_tf.names import fold, listing


@dataclass(frozen=True)
class TaskResult:
    scores: list[AlgorithmScore]
    guess: float
    by_person: pd.DataFrame  # each algorithm's accuracy on the release, for people with a label


@dataclass(frozen=True)
class Scoring:
    """A test set and its release. Scoring adds to `notes` what the reader should know."""

    raw: LaidOut
    release: LaidOut
    person: np.ndarray
    seed: int
    notes: list[str] = field(default_factory=list)

    def as_in_training(self, label: Label, classes: tuple[str, ...]) -> Label:
        """The test set's labels, numbered as the training set's `classes` are."""
        numbers = {fold(name): number for number, name in enumerate(classes)}
        renumbered = [numbers.get(fold(name), np.nan) for name in label.classes or ()]
        if np.isfinite(renumbered).sum() < 2:
            raise DripError(
                f'"{label.name}" in the test set needs two of the training set\'s classes: '
                f"{listing(classes)}."
            )
        values = np.full(len(label.values), np.nan)
        values[label.known] = np.array(renumbered)[label.values[label.known].astype(int)]

        unscored = int(np.isnan(values).sum())
        if unscored:
            self.notes.append(
                f'{unscored:,} test rows have no "{label.name}", or a class unknown to training, '
                "and are not scored."
            )
        absent = [name for number, name in enumerate(classes) if number not in renumbered]
        if absent:
            self.notes.append(
                f'The test set has nobody whose "{label.name}" is {listing(absent)}, '
                "so they are not covered."
            )
        return Label(label.name, values, classes)

    def attack(self, models: Mapping[str, BaseEstimator], secret: Label) -> TaskResult:
        """By balanced accuracy, under which naming the commonest class is guessing."""
        truth = secret.values[secret.known]
        guess = 1 / len(np.unique(truth))
        scores = []
        right_on_release = {}
        for name, model in models.items():
            right_on_release[name] = _is_right(model, self.release, secret)
            before = self._accuracy(_is_right(model, self.raw, secret), secret, classes=truth)
            after = self._accuracy(right_on_release[name], secret, classes=truth)
            leak = self._ranking_leak(model, secret)
            if leak is not None and _outlives_threshold(leak, after, guess):
                self.notes.append(
                    f'{name} names the classes of "{secret.name}" badly, but still ranks the '
                    f"records by them, with a leak of {leak}. "
                    "Another threshold would undo much of this privacy."
                )
            metric = "balanced accuracy"
            scores.append(AlgorithmScore(name, "private", metric, guess, before, after, leak))
        return TaskResult(scores, guess, self._by_person(right_on_release, secret))

    def serve(self, models: Mapping[str, BaseEstimator], label: Label) -> TaskResult:
        """By plain accuracy, under which guessing is naming the commonest class."""
        guess = float(label.counts().max() / label.known.sum())
        scores = []
        right_on_release = {}
        for name, model in models.items():
            right_on_release[name] = _is_right(model, self.release, label)
            before = self._accuracy(_is_right(model, self.raw, label), label)
            after = self._accuracy(right_on_release[name], label)
            scores.append(AlgorithmScore(name, "public", "accuracy", guess, before, after))
        return TaskResult(scores, guess, self._by_person(right_on_release, label))

    def verify(self) -> tuple[AlgorithmScore, Pairs]:
        """The score of verification by cosine similarity, and the release's pairs."""
        if len(self.person) > MOST_ROWS:
            self.notes.append(
                f"Verification was scored on at most {MOST_ROWS:,} test rows, "
                "from people drawn at random."
            )
        # Both sides get the same resamples. The raw pairs are let go before the next are made.
        generator = np.random.default_rng(self.seed)
        before = Pairs.of(self.raw.numbers, self.person).auc_interval(generator)
        pairs = Pairs.of(self.release.numbers, self.person)
        after = pairs.auc_interval(np.random.default_rng(self.seed))
        return AlgorithmScore("cosine", "verification", "AUC", 0.5, before, after), pairs

    def per_person(
        self, names: np.ndarray, attack: TaskResult, utility: Mapping[int, float]
    ) -> tuple[PersonScore, ...]:
        """`names` has each row's identity, and `utility` is keyed by the person's number."""
        rows = np.bincount(self.person)
        name_of = dict(zip(self.person.tolist(), names, strict=True))
        scores = []
        for person, *accuracies in attack.by_person.itertuples(name=None):
            least_privacy = min(privacy_of(share, attack.guess) for share in accuracies)
            name = str(name_of[person])
            scores.append(PersonScore(name, int(rows[person]), utility.get(person), least_privacy))
        return tuple(scores)

    def _accuracy(
        self, right: np.ndarray, label: Label, classes: np.ndarray | None = None
    ) -> Estimate:
        return accuracy(right, self.person[label.known], classes=classes, seed=self.seed)

    def _by_person(self, right: dict[str, np.ndarray], label: Label) -> pd.DataFrame:
        return pd.DataFrame(right).groupby(self.person[label.known]).mean()

    def _ranking_leak(self, model: BaseEstimator, secret: Label) -> Estimate | None:
        score = getattr(model, "decision_function", None) or getattr(model, "predict_proba", None)
        if score is None or not secret.counts().all():
            return None
        return measure(secret, score(self.release.read_by(model)), groups=self.person)


def _is_right(model: BaseEstimator, view: LaidOut, label: Label) -> np.ndarray:
    """For each row that has a label, whether the model names it."""
    right = model.predict(view.read_by(model)) == label.values
    return right[label.known]


def _outlives_threshold(leak: Estimate, balanced_accuracy: Estimate, guess: float) -> bool:
    """Whether a ranking leaks clearly more than the algorithm's own answers show.

    An answer at a good threshold shows at least half of its ranking's leak, hence the 2.
    """
    shown = 1 - privacy_of(balanced_accuracy.value, guess)
    return leak.low > DEFAULT_LIMIT + 2 * shown
