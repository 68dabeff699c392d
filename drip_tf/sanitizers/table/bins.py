"""Numbers as levels: a few bins of equal frequency, each with a table to draw a value from."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

KNOTS = 32
_FEWEST_ROWS = 10  # in a bin


@dataclass(frozen=True)
class Bins:
    edges: np.ndarray  # (bins + 1,): each bin's lowest value, then the highest of all
    knots: np.ndarray  # (bins, KNOTS): quantiles within each bin
    smooth: np.ndarray  # (bins,): whether values between knots occur, or only the knots themselves
    shares: np.ndarray  # (bins,)
    decimals: int | None  # to which every value is rounded; −3 for whole thousands

    @classmethod
    def fit(cls, values: np.ndarray, count: int, *, single_precision: bool = False) -> Self:
        """About `count` bins. A spike, such as zero, gets one of its own, and the others share the rest evenly."""
        distinct, counts = np.unique(values, return_counts=True)
        spike = counts >= max(len(values) / count, _FEWEST_ROWS)
        # Beside a large spike, a value can be common among the rest: a standard amount, or a round number of hours.
        spike |= counts >= max(
            counts[~spike].sum() / (4 * count), 4 * _FEWEST_ROWS, len(values) / 500
        )
        wanted = count if len(distinct) > 2 * count else 4 * count
        size = max(counts[~spike].sum() / wanted, _FEWEST_ROWS, len(values) / 200)
        before = np.cumsum(np.where(spike, 0, counts)) - counts / 2
        label = np.where(spike, -1 - np.arange(len(distinct)), before // size)
        starts = distinct[np.flatnonzero(np.diff(label, prepend=np.inf))]
        parts = np.split(np.sort(values), np.searchsorted(np.sort(values), starts[1:]))
        knots, smooth = zip(*map(_knots, parts), strict=True)
        shares = np.array([len(part) for part in parts]) / len(values)
        decimals = _decimals(distinct, single_precision)
        edges = np.append(starts, distinct[-1])
        return cls(
            _round(edges, decimals),
            _round(np.array(knots), decimals),
            np.array(smooth),
            shares,
            decimals,
        )

    def rounded(self, values: np.ndarray) -> np.ndarray:
        return _round(values, self.decimals)

    def level(self, values: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.edges[1:-1], values, side="right")

    @cached_property
    def rank_range(self) -> tuple[np.ndarray, np.ndarray]:
        """Each bin's lowest rank and its width, on a scale from −1 to 1. A bin of one value has no width."""
        width = np.where(self.knots[:, 0] < self.knots[:, -1], 2 * self.shares, 0)
        return 2 * np.cumsum(self.shares) - self.shares - 1 - width / 2, width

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
        low, high = self.knots[level, below], self.knots[level, np.minimum(below + 1, KNOTS - 1)]
        return self.rounded(low + (high - low) * (position - below))


def _knots(values: np.ndarray) -> tuple[np.ndarray, bool]:
    """A drawn value must look like a kept one, or an attacker learns which cells were changed."""
    counts = np.unique(values, return_counts=True)[1]
    if counts[counts >= 3].sum() > len(values) / 2 and len(counts) <= KNOTS:
        return np.quantile(values, (np.arange(KNOTS) + 0.5) / KNOTS, method="inverted_cdf"), False
    # One quantile per five rows, so that the table does not spell out a small column.
    count = int(np.clip(len(values) // 5, 2, KNOTS))
    coarse = np.quantile(values, (np.arange(count) + 0.5) / count)
    return np.interp(np.linspace(0, count - 1, KNOTS), np.arange(count), coarse), True


def _round(values: np.ndarray, decimals: int | None) -> np.ndarray:
    return (
        values if decimals is None else np.round(values, decimals) + 0.0
    )  # adding 0 turns −0 into 0


def _decimals(distinct: np.ndarray, single_precision: bool) -> int | None:
    precision = np.float32 if single_precision else np.float64
    with np.errstate(over="ignore", invalid="ignore"):
        for decimals in range(-6 if len(distinct) > 5 else 0, 11):
            if (np.round(distinct, decimals).astype(precision) == distinct.astype(precision)).all():
                return decimals
    return None
