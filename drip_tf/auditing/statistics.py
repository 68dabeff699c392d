"""The two measures of a leak, each with every row's influence on it.

A row's influence is how far the measure moves when that row is counted once more. Summed by person,
the influences are a first-order bootstrap, which needs no resampling (DeLong et al., 1988).
"""

import numpy as np
from scipy.stats import rankdata


def placements(truth: np.ndarray, score: np.ndarray) -> np.ndarray:
    """For each row, the share of the other class that the scores tell it from. Ties count half."""
    tie = np.unique(score, return_inverse=True)[1]
    inside = np.bincount(tie, truth)
    outside = np.bincount(tie, ~truth)
    outside_below = (np.cumsum(outside) - outside / 2) / outside.sum()
    inside_above = 1 - (np.cumsum(inside) - inside / 2) / inside.sum()
    return np.where(truth, outside_below[tie], inside_above[tie])


def gini(truth: np.ndarray, score: np.ndarray) -> tuple[float, np.ndarray]:
    """2·AUC − 1. Both classes must be present."""
    placed = placements(truth, score)
    auc = placed[truth].mean()
    class_size = np.where(truth, truth.sum(), (~truth).sum())
    # With n − 1, since the mean is that of the same few rows.
    return 2 * auc - 1, 2 * (placed - auc) / np.sqrt(np.maximum(class_size * (class_size - 1), 1))


def rank_correlation(truth: np.ndarray, score: np.ndarray) -> tuple[float, np.ndarray]:
    """Spearman's, which is 0 for a constant score."""
    if not np.ptp(score):
        return 0.0, np.zeros(len(score))
    a = _centred_ranks(truth)
    b = _centred_ranks(score)
    spread = np.sqrt(np.mean(a * a) * np.mean(b * b))
    correlation = np.mean(a * b) / spread
    of_spread = _influence(a, a) / np.mean(a * a) + _influence(b, b) / np.mean(b * b)
    influence = _influence(a, b) / spread - correlation / 2 * of_spread
    return correlation, influence / len(score)


def chance_variance(truth: np.ndarray, score: np.ndarray, person: np.ndarray) -> float:
    """Of either measure, if the people's secrets were dealt out to them at random."""
    ranks = _centred_ranks(score)
    people = len(np.unique(person))
    by_person = np.sum(np.bincount(person, ranks) ** 2) * people / max(people - 1, 1)
    # The ranks of a few large groups sum to almost nothing, yet their rows still vary.
    squares = max(by_person, np.sum(ranks**2)) / len(score) ** 2
    if truth.dtype == bool:
        return float(4 * squares / truth.var())
    return float(squares / max(np.mean(ranks**2), 1e-12))


def _centred_ranks(values: np.ndarray) -> np.ndarray:
    return (rankdata(values) - 0.5) / len(values) - 0.5


def _influence(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """On the covariance of two ranks: a row adds its own product, and lifts the ranks above it."""
    influence = a * b + _mean_above(a, b) + _mean_above(b, a)
    return influence - influence.mean()


def _mean_above(ranks: np.ndarray, values: np.ndarray) -> np.ndarray:
    tie = np.unique(ranks, return_inverse=True)[1]
    sums = np.bincount(tie, values)
    return (sums.sum() - np.cumsum(sums) + sums / 2)[tie] / len(values)
