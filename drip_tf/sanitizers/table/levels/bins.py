"""Numbers as levels: a few bins of equal frequency, each with a table to draw a value from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from drip_tf.data.clusters import wide_gaps

KNOTS = 32
_FEWEST_ROWS = 10  # in a bin
_SMALLEST_BIN = 200  # a bin holds at least one in this many rows
_SMALLEST_SPIKE = 500  # and a spike one in this many
_FINER = 4  # times as many bins go to a column of few values, so that most keep their own
_ROWS_PER_KNOT = 5  # so that the knots do not spell out a small column
_REPEATED = 3  # rows in which a value must occur to count as one of a fixed set
_LEAST_GAIN = 0.001  # of the variance of the service's score, for which a bin is cut in two
_CLEAR_GAIN = 15  # times the variance within the bin, which the best cut does not reach by luck


@dataclass(frozen=True)
class Bins:
    edges: np.ndarray  # (bins + 1,): each bin's lowest value, then the highest of all
    knots: np.ndarray  # (bins, KNOTS): quantiles within each bin
    smooth: np.ndarray  # (bins,): whether values between knots occur, or only the knots themselves
    shares: np.ndarray  # (bins,)
    decimals: int | None  # to which every value is rounded; −3 for whole thousands

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        count: int,
        *,
        score: np.ndarray | None = None,
        single_precision: bool = False,
        codes: bool = False,
    ) -> Self:
        """About `count` even bins, and one more for each spike, such as zero.

        No bin spans a wide stretch without values. Up to `count` more are cut where the service's
        `score` changes within a bin. Between two `codes` lies no valid value, so only values
        that occur are ever drawn.
        """
        distinct, code, counts = np.unique(values, return_inverse=True, return_counts=True)
        firsts = _first_in_each_bin(counts, count)
        firsts = np.union1d(firsts, np.searchsorted(distinct, wide_gaps(distinct)))
        if score is not None:
            firsts = _finer_for_service(firsts, code, score, count)
        starts = distinct[firsts]
        ordered = np.sort(values)
        parts = np.split(ordered, np.searchsorted(ordered, starts[1:]))
        knots, smooth = zip(*(_knots(part, codes) for part in parts), strict=True)
        decimals = _decimals(distinct, single_precision)
        return cls(
            edges=_round(np.append(starts, distinct[-1]), decimals),
            knots=_round(np.array(knots), decimals),
            smooth=np.array(smooth),
            shares=np.array([len(part) for part in parts]) / len(values),
            decimals=decimals,
        )

    def rounded(self, values: np.ndarray) -> np.ndarray:
        return _round(values, self.decimals)

    def level(self, values: np.ndarray) -> np.ndarray:
        return self.edges[1:-1].searchsorted(values, "right")

    @cached_property
    def rank_range(self) -> tuple[np.ndarray, np.ndarray]:
        """Each bin's lowest rank and width, on a scale from −1 to 1. One value has no width."""
        several_values = self.knots[:, 0] < self.knots[:, -1]
        width = np.where(several_values, 2 * self.shares, 0)
        middle = 2 * np.cumsum(self.shares) - self.shares - 1
        return middle - width / 2, width

    @cached_property
    def rank_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Values and their ranks, to interpolate between."""
        low, width = self.rank_range
        ranks = low[:, None] + width[:, None] * (np.arange(KNOTS) + 0.5) / KNOTS
        values, tie = np.unique(self.knots.ravel(), return_inverse=True)
        return values, np.bincount(tie, ranks.ravel()) / np.bincount(tie)

    def draw(self, level: np.ndarray, uniform: np.ndarray) -> np.ndarray:
        """A value in each of these bins, distributed as the training values were."""
        uniform = uniform.astype("float64")
        position = np.where(self.smooth[level], uniform * (KNOTS - 1), np.floor(uniform * KNOTS))
        below = position.astype(int)
        low = self.knots[level, below]
        high = self.knots[level, np.minimum(below + 1, KNOTS - 1)]
        return self.rounded(low + (high - low) * (position - below))


def _first_in_each_bin(counts: np.ndarray, bins: int) -> np.ndarray:
    """Which of the distinct values start a bin. `counts` has their rows, in rising order."""
    rows = counts.sum()
    spike = counts >= max(rows / bins, _FEWEST_ROWS)
    # Beside a large spike, a value can be common among the rest, as a standard amount is.
    fine_bin = counts[~spike].sum() / (_FINER * bins)
    spike |= counts >= max(fine_bin, _FINER * _FEWEST_ROWS, rows / _SMALLEST_SPIKE)

    wanted = bins if len(counts) > 2 * bins else _FINER * bins
    size = max(counts[~spike].sum() / wanted, _FEWEST_ROWS, rows / _SMALLEST_BIN)
    rows_before = np.cumsum(np.where(spike, 0, counts)) - counts / 2
    own_label = -1 - np.arange(len(counts))
    label = np.where(spike, own_label, rows_before // size)
    return np.flatnonzero(np.diff(label, prepend=np.inf))


def _finer_for_service(
    firsts: np.ndarray, code: np.ndarray, score: np.ndarray, most: int
) -> np.ndarray:
    """`firsts` with up to `most` more, each the cut that explains most of the score.

    `code` is each row's place among the distinct values.
    """
    score = (score - score.mean()) / (score.std() or 1)
    rows, sums, squares = (np.append(0, np.bincount(code, score**p).cumsum()) for p in range(3))
    fewest = max(_FEWEST_ROWS, len(code) / _SMALLEST_SPIKE)
    cut = np.arange(len(rows) - 1)
    for _ in range(most):
        own_bin = np.searchsorted(firsts, cut, "right") - 1
        start = firsts[own_bin]
        end = np.append(firsts[1:], len(cut))[own_bin]
        below = rows[cut] - rows[start]
        above = rows[end] - rows[cut]
        mean = (sums[end] - sums[start]) / (below + above)
        variance = (squares[end] - squares[start]) / (below + above) - mean**2
        surplus = sums[cut] - sums[start] - below * mean
        gain = surplus**2 * (below + above) / np.maximum(below * above, 1)
        is_clear = (np.minimum(below, above) >= fewest) & (gain > _CLEAR_GAIN * variance)
        best = np.argmax(gain * is_clear)
        if not is_clear[best] or gain[best] < _LEAST_GAIN * len(code):
            break
        firsts = np.union1d(firsts, [best])
    return firsts


def _knots(values: np.ndarray, codes: bool) -> tuple[np.ndarray, bool]:
    """Quantiles of a bin, and whether values between them occur too."""
    counts = np.unique(values, return_counts=True)[1]
    mostly_repeated = counts[counts >= _REPEATED].sum() > len(values) / 2
    if mostly_repeated and len(counts) <= KNOTS:
        return np.quantile(values, _middles(KNOTS), method="inverted_cdf"), False
    count = int(np.clip(len(values) // _ROWS_PER_KNOT, 2, KNOTS))
    if codes:
        known = np.quantile(values, _middles(count), method="inverted_cdf")
        return known[(_middles(KNOTS) * count).astype(int)], False
    coarse = np.quantile(values, _middles(count))
    return np.interp(np.linspace(0, count - 1, KNOTS), np.arange(count), coarse), True


def _middles(count: int) -> np.ndarray:
    """The middle of each of `count` equal parts of (0, 1)."""
    return (np.arange(count) + 0.5) / count


def _round(values: np.ndarray, decimals: int | None) -> np.ndarray:
    if decimals is None:
        return values
    if decimals == 0:
        return np.rint(values) + 0.0  # adding 0 turns −0 into 0
    with np.errstate(over="ignore"):
        return values.round(decimals) + 0.0


def _decimals(distinct: np.ndarray, single_precision: bool) -> int | None:
    """The fewest decimals that hold every value, from whole millions to ten places."""
    precision = np.float32 if single_precision else np.float64
    # A handful of values can all be round by chance.
    coarsest = -6 if len(distinct) > 5 else 0
    with np.errstate(over="ignore", invalid="ignore"):
        exact = distinct.astype(precision)
        for decimals in range(coarsest, 11):
            if (np.round(distinct, decimals).astype(precision) == exact).all():
                return decimals
    return None
