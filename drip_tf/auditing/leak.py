"""The leak of one attacker, on one scale for every kind of secret: 0 is guessing and 1 is fully revealed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from drip_tf.errors import DripError
from drip_tf.records.secrets import FEWEST_IN_CLASS, Secret

RESAMPLES = 400


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f} to {self.high:.3f})"


def strongest(estimates: Iterable[Estimate]) -> Estimate:
    """The worst of several leaks. Its interval is under a limit only if every one of theirs is."""
    value, low, high = np.max([(e.value, e.low, e.high) for e in estimates], axis=0).tolist()
    return Estimate(value, low, high)


def measure(
    secret: Secret,
    prediction: np.ndarray,
    *,
    folds: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    seed: int = 0,
) -> Estimate:
    """The leak of predictions for rows that the attacker did not train on.

    For classes it is 2·AUC − 1 of the worst class against the rest, and `prediction` is (rows, classes), or the
    score of the second class of two. For a number it is the rank correlation. With `folds`, each fold is scored
    by itself and the scores are averaged. With `groups`, the bootstrap draws whole people.
    """
    known = secret.known
    if not known.any():
        return Estimate(0.0, 0.0, 1.0)
    person = np.arange(known.sum())
    if groups is not None:
        person = pd.factorize(np.asarray(groups)[known], use_na_sentinel=False)[0]
    score_all = _scorer(secret, prediction, folds)
    generator, people = np.random.default_rng(seed), person.max() + 1
    resamples = (
        RESAMPLES // 2 if people > 100_000 else RESAMPLES
    )  # the interval is then a few thousandths wide
    block = int(np.clip(1e6 // len(person), 1, resamples))
    resampled = []
    for _ in range(-(-resamples // block)):
        draws = generator.integers(people, size=(people, block)) * block + np.arange(block)
        weights = np.bincount(draws.ravel(), minlength=people * block).reshape(people, block)
        resampled.append(score_all(weights.astype(float)[person]))
    values = score_all(np.ones((len(person), 1)))[:, 0]
    cross_fitted = folds is not None and len(np.unique(np.asarray(folds)[known])) > 1
    leak = strongest(
        _estimate(*pair, cross_fitted) for pair in zip(values, np.hstack(resampled), strict=True)
    )
    if secret.classes is not None:
        counts = secret.counts() / secret.draws
        scored = counts[secret.scored_classes()]
        # Of a handful of records no attacker learns anything, and the bootstrap would be sure of that nothing.
        if np.minimum(scored, counts.sum() - scored).max() < FEWEST_IN_CLASS:
            return replace(leak, high=1.0)
    return leak


def point(secret: Secret, prediction: np.ndarray, *, folds: np.ndarray | None = None) -> float:
    """The leak without its interval, and so far quicker. It is negative for an attacker that is mostly wrong."""
    return float(_scorer(secret, prediction, folds)(np.ones((secret.known.sum(), 1))).max())


def _scorer(
    secret: Secret, prediction: np.ndarray, folds: np.ndarray | None
) -> Callable[[np.ndarray], np.ndarray]:
    """From weights of the rows whose secret is known, (rows, resamples), to leaks, (scored classes, resamples)."""
    known = secret.known
    secret, prediction = secret[known], np.asarray(prediction, dtype=float)[known]
    if not np.isfinite(prediction).all():
        raise DripError(
            f'an attacker on "{secret.name}" gave scores that are not numbers, so its leak is unknown.'
        )
    fold_of = np.zeros(len(secret), dtype=int) if folds is None else np.asarray(folds)[known]
    if secret.classes is None:
        pairs, statistic = [(secret.values, prediction.ravel())], _rank_correlation
    else:
        scores = prediction if prediction.ndim == 2 else np.column_stack([-prediction, prediction])
        pairs, statistic = (
            [(secret.values == c, scores[:, c]) for c in secret.scored_classes()],
            _gini,
        )
    parts = [np.flatnonzero(fold_of == f) for f in np.unique(fold_of)]
    scorers = [[statistic(truth[rows], score[rows]) for rows in parts] for truth, score in pairs]

    def score_all(weights: np.ndarray) -> np.ndarray:
        split = [weights[rows] for rows in parts]
        by_fold = np.array(
            [[scorer(w) for scorer, w in zip(row, split, strict=True)] for row in scorers]
        )
        # A fold in which a class is absent does not count.
        mean = np.nansum(by_fold, axis=1) / np.maximum(np.isfinite(by_fold).sum(axis=1), 1)
        return mean.round(12)  # so that all and nothing are exactly 1 and 0

    return score_all


def _estimate(value: float, resampled: np.ndarray, cross_fitted: bool) -> Estimate:
    below, above = np.maximum(
        np.array([-1, 1]) * (np.percentile(resampled, [2.5, 97.5]) - value), 0
    )
    if cross_fitted:
        # Each fold trains the others' attackers, so where there is little to find their luck is shared and the
        # variance is up to twice what the bootstrap sees. That fades as the signal rises above the noise.
        signal = value / (1.5 * max(below, above, 1e-12))
        below, above = np.sqrt(1 + 1 / (1 + signal**2)) * np.array([below, above])
    if value + above < 0:  # reliably wrong is as good as right
        value, below, above = -value, above, below
    value = max(float(value), 0.0)
    return Estimate(value, max(value - float(below), 0.0), min(value + float(above), 1.0))


Scorer = Callable[[np.ndarray], np.ndarray]
"""From row weights, (rows, resamples), to one score per resample."""


def _ranker(values: np.ndarray) -> Scorer:
    """Each row's mid-rank in (0, 1) under the weights. Sorting happens once for all resamples."""
    order = np.argsort(values, kind="stable")
    _, tie, counts = np.unique(values, return_inverse=True, return_counts=True)
    ends = np.concatenate([[0], np.cumsum(counts)])

    def ranks(weights: np.ndarray) -> np.ndarray:
        total = np.vstack([np.zeros((1, weights.shape[1])), np.cumsum(weights[order], axis=0)])
        return ((total[ends[:-1]] + total[ends[1:]]) / (2 * np.maximum(total[-1], 1)))[tie]

    return ranks


def _gini(truth: np.ndarray, score: np.ndarray) -> Scorer:
    ranks = _ranker(score)

    def gini(weights: np.ndarray) -> np.ndarray:
        positives, everyone = weights[truth].sum(axis=0), weights.sum(axis=0)
        excess = (weights[truth] * (ranks(weights)[truth] - 0.5)).sum(axis=0)
        pairs = positives * (everyone - positives)
        return np.where(pairs > 0, 2 * excess * everyone / np.maximum(pairs, 1), np.nan)

    return gini


def _rank_correlation(truth: np.ndarray, score: np.ndarray) -> Scorer:
    rankers = _ranker(truth), _ranker(score)

    def correlation(weights: np.ndarray) -> np.ndarray:
        a, b = (ranks(weights) - 0.5 for ranks in rankers)
        spread = np.sqrt((weights * a * a).sum(axis=0) * (weights * b * b).sum(axis=0))
        return (weights * a * b).sum(axis=0) / np.maximum(spread, 1e-12)

    return correlation
