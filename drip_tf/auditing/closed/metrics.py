"""Accuracy and the privacy metric of a closed environment (eq. 7 to 10), with intervals over people."""

from collections.abc import Iterable

import numpy as np

from drip_tf.auditing.leak import RESAMPLES, Estimate
from drip_tf.records.people import resample_people

_RESAMPLES_AT_ONCE = 50


def accuracy(
    right: np.ndarray, person: np.ndarray, *, classes: np.ndarray | None = None, seed: int
) -> Estimate:
    """The share of `right` rows. With `classes`, the mean of the classes' shares, so that guessing scores 1/K."""
    person = np.unique(person, return_inverse=True)[1]
    column = (
        np.zeros(len(right), dtype=int)
        if classes is None
        else np.unique(classes, return_inverse=True)[1]
    )
    hits, rows = np.zeros((2, person.max() + 1, column.max() + 1))
    np.add.at(hits, (person, column), right)
    np.add.at(rows, (person, column), 1)

    def scores(weights: np.ndarray) -> np.ndarray:
        drawn = weights @ rows
        return (weights @ hits / np.maximum(drawn, 1)).sum(axis=1) / (drawn > 0).sum(axis=1)

    generator, value = np.random.default_rng(seed), float(scores(np.ones((1, len(rows))))[0])
    draws = (
        resample_people(len(rows), _RESAMPLES_AT_ONCE, generator)
        for _ in range(RESAMPLES // _RESAMPLES_AT_ONCE)
    )
    low, high = np.percentile(
        np.concatenate([scores(weights) for weights in draws]), [2.5, 97.5]
    ).tolist()
    return Estimate(value, min(low, value), max(high, value))


def privacy_of(accuracy: float, guess: float) -> float:
    """1 at guessing and 0 at certainty. For two classes it is eq. 10's 1 − 2·|CA − 0.5|."""
    return 1 - abs(accuracy - guess) / (1 - guess)


def privacy(accuracies: Iterable[Estimate], guess: float) -> Estimate:
    """Eq. 10: the least privacy that any algorithm leaves.

    The interval is carried over from each accuracy's. A bootstrap of the metric itself is biased at its peak.
    """
    each = []
    for estimate in accuracies:
        ends = [privacy_of(end, guess) for end in (estimate.low, estimate.high)]
        best = 1.0 if estimate.low <= guess <= estimate.high else max(ends)
        each.append((privacy_of(estimate.value, guess), min(ends), best))
    return Estimate(*np.min(each, axis=0).tolist())
