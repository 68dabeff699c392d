"""Our implementation of FARE (Jovanović, Balunović, Dimitrov and Vechev, ICML 2023).

A row's code is its leaf in a fair tree, and a certificate bounds the total variation between the
two groups' codes. The label and the secret are both true or false.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import beta

_THRESHOLDS = 64  # of a number
_MOST_CODES = 25  # distinct numbers, up to which a column is also tried as categories
_BLOCKS = (1, 2, 4)  # of categories with a like share of the secret, in which they are ordered
_FEWEST_IN_LEAF = 100
# The chances that each step of the certificate fails. They add up to 5%.
_MISS_BASE_RATE = 0.005
_MISS_LEAVES = 0.04
_MISS_SUM = 0.005


class Ordinals:
    """Columns as whole numbers, so that every split is a threshold."""

    def __init__(self, rows: pd.DataFrame, label: np.ndarray, secret: np.ndarray) -> None:
        self.edges = {}
        self.orders = []
        rates = pd.DataFrame({"label": label, "secret": secret}, index=rows.index)
        for name, cells in rows.items():
            is_number = pd.api.types.is_numeric_dtype(cells)
            if is_number:
                self.edges[name] = np.unique(cells.quantile(np.linspace(0, 1, _THRESHOLDS)))
            if not is_number or cells.nunique() <= _MOST_CODES:
                by_category = rates.groupby(_as_text(cells)).mean()
                self.orders += [(name, _ordered(by_category, blocks)) for blocks in _BLOCKS]

    def __call__(self, rows: pd.DataFrame) -> np.ndarray:
        numbers = [np.searchsorted(edges, rows[name]) for name, edges in self.edges.items()]
        ranks = [order.get_indexer(_as_text(rows[name])) + 1 for name, order in self.orders]
        return np.column_stack([*numbers, *ranks])


def _as_text(cells: pd.Series) -> pd.Series:
    return cells.astype(object).fillna("").map(str)


def _ordered(rates: pd.DataFrame, blocks: int) -> pd.Index:
    """By the label within each block, with the blocks interleaved, so that a cut is balanced."""
    block = (rates["secret"].rank(method="first") - 1) * blocks // len(rates)
    return rates["label"].groupby(block).rank(pct=True).sort_values(kind="stable").index


class Split(NamedTuple):
    gain: float
    leaf: int
    column: int
    threshold: int


def grow(
    rows: np.ndarray, label: np.ndarray, secret: np.ndarray, *, gamma: float, leaves: int
) -> list[Split]:
    """Best first, by (1 − γ)·Gini(label) + γ·(0.5 − Gini(secret)). Split i makes leaf i + 1."""
    splits: list[Split] = []

    def best_of(own: int) -> Split:
        inside = leaves_of(rows, splits) == own
        return _best_split(own, rows[inside], label[inside], secret[inside], gamma)

    candidates = {0: best_of(0)}
    while len(splits) + 1 < leaves and (best := max(candidates.values())).gain > 0:
        splits.append(best)
        for own in (best.leaf, len(splits)):
            candidates[own] = best_of(own)
    return splits


def leaves_of(rows: np.ndarray, splits: list[Split]) -> np.ndarray:
    leaf = np.zeros(len(rows), dtype=int)
    for new, split in enumerate(splits, 1):
        leaf[(leaf == split.leaf) & (rows[:, split.column] > split.threshold)] = new
    return leaf


def _best_split(
    leaf: int, rows: np.ndarray, label: np.ndarray, secret: np.ndarray, gamma: float
) -> Split:
    def impurity(counts: np.ndarray) -> np.ndarray:
        """Times the rows, and less the constant. `counts` has rows, labels and secrets."""
        shares = counts[1:] / np.maximum(counts[0], 1)
        of_label, of_secret = 2 * shares * (1 - shares)
        return counts[0] * ((1 - gamma) * of_label - gamma * of_secret)

    best = Split(0.0, leaf, 0, 0)
    for column, cells in enumerate(rows.T):
        left = np.cumsum([np.bincount(cells, weights) for weights in (None, label, secret)], axis=1)
        whole = left[:, -1:]
        right = whole - left
        gain = impurity(whole) - impurity(left) - impurity(right)
        gain[np.minimum(left[0], right[0]) < _FEWEST_IN_LEAF] = 0
        best = max(best, Split(float(gain.max()), leaf, column, int(gain.argmax())))
    return best


def certificate(
    training_secret: np.ndarray, leaf: np.ndarray, secret: np.ndarray, test_leaf: np.ndarray
) -> float:
    """The bound on the total variation. `leaf` and `secret` are of validation rows."""
    low, high = _clopper_pearson(training_secret.sum(), len(training_secret), _MISS_BASE_RATE)
    weights = (1 / (2 * low), 1 / (2 * (1 - high)))
    leaves = max(leaf.max(), test_leaf.max()) + 1
    held = np.bincount(leaf[secret], minlength=leaves)
    low, high = _clopper_pearson(held, np.bincount(leaf, minlength=leaves), _MISS_LEAVES / leaves)
    by_leaf = np.maximum(weights[0] * high, weights[1] * (1 - low))
    hoeffding = np.ptp(by_leaf) * np.sqrt(-np.log(_MISS_SUM) / (2 * len(test_leaf)))
    balanced_accuracy = by_leaf[test_leaf].mean() + hoeffding
    return min(float(2 * balanced_accuracy - 1), 1.0)


def _clopper_pearson(
    hits: np.ndarray, trials: np.ndarray | int, miss: float
) -> tuple[np.ndarray, np.ndarray]:
    low = beta.ppf(miss / 2, hits, trials - hits + 1)
    high = beta.isf(miss / 2, hits + 1, trials - hits)
    return np.nan_to_num(low, nan=0.0), np.nan_to_num(high, nan=1.0)
