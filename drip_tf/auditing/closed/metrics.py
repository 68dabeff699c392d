"""A closed environment's accuracy and privacy (eq. 7 to 10), with intervals over people."""

from collections.abc import Iterable

import numpy as np

from drip_tf.data.estimate import RESAMPLES, Estimate
from drip_tf.data.people import resample_people

_RESAMPLES_AT_ONCE = 50  # each holds a weight for every person, so this bounds the memory


def accuracy(
    right: np.ndarray, person: np.ndarray, *, classes: np.ndarray | None = None, seed: int
) -> Estimate:
    """The share of `right` rows.

    With `classes`, it is the mean of the classes' shares, so that guessing scores 1/K.
    """
    if classes is None:
        classes = np.zeros(len(right), dtype=int)
    people, person_index = np.unique(person, return_inverse=True)
    labels, class_index = np.unique(classes, return_inverse=True)
    hits = np.zeros((len(people), len(labels)))
    rows = np.zeros_like(hits)
    np.add.at(hits, (person_index, class_index), right)
    np.add.at(rows, (person_index, class_index), 1)

    def scores(weights: np.ndarray) -> np.ndarray:
        """One for each row of `weights`, which says how often each person counts."""
        drawn_rows = weights @ rows
        class_shares = weights @ hits / np.maximum(drawn_rows, 1)
        classes_drawn = (drawn_rows > 0).sum(axis=1)
        return class_shares.sum(axis=1) / classes_drawn

    everyone_once = np.ones((1, len(people)))
    value = float(scores(everyone_once)[0])

    generator = np.random.default_rng(seed)
    resampled = []
    for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE):
        weights = resample_people(len(people), _RESAMPLES_AT_ONCE, generator)
        resampled.append(scores(weights))
    low, high = np.percentile(np.concatenate(resampled), [2.5, 97.5]).tolist()
    return Estimate(value, min(low, value), max(high, value))


def privacy_of(accuracy: float, guess: float) -> float:
    """1 at guessing and 0 at certainty. For two classes it is eq. 10's 1 − 2·|CA − 0.5|."""
    return 1 - abs(accuracy - guess) / (1 - guess)


def privacy(accuracies: Iterable[Estimate], guess: float) -> Estimate:
    """Eq. 10: the least privacy that any algorithm leaves."""
    each = [_privacy_left(estimate, guess) for estimate in accuracies]
    return Estimate(
        value=min(estimate.value for estimate in each),
        low=min(estimate.low for estimate in each),
        high=min(estimate.high for estimate in each),
    )


def _privacy_left(accuracy: Estimate, guess: float) -> Estimate:
    """The interval is carried over from the accuracy's: a bootstrap is biased at the peak."""
    ends = [privacy_of(accuracy.low, guess), privacy_of(accuracy.high, guess)]
    may_be_guessing = accuracy.low <= guess <= accuracy.high
    high = 1.0 if may_be_guessing else max(ends)
    return Estimate(privacy_of(accuracy.value, guess), min(ends), high)
