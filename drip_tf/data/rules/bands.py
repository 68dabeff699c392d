"""A column that names the range in which a number lies, such as an age's band."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from drip_tf.data.rules.pairs import Follows
from drip_tf.data.rules.survey import LEAST_EXPECTED, TrainingColumn, column_pairs
from drip_tf.limits import FEWEST_PEOPLE

_MOST_BANDS = 50
_SCREEN_ROWS = 300  # on which nearly every pair of columns is rejected cheaply


@dataclass(frozen=True)
class Ranges:
    source: Hashable
    target: Hashable
    cuts: tuple[float, ...]  # the lowest value of each band but the first
    levels: tuple[int, ...]  # the target's level in each band

    def as_rule(self, source: TrainingColumn, target: TrainingColumn) -> Follows:
        """`source` must have been cut at `cuts`, among other places."""
        field = source.field
        lowest_values = [*field.values, -math.inf, *field.cuts]
        bands = np.searchsorted(self.cuts, lowest_values, side="right")
        targets: list[int | None] = [self.levels[band] for band in bands]
        for level in range(field.gap_level):
            is_sentinel = lowest_values[level] in field.sentinels
            if is_sentinel or self.levels[bands[level]] >= len(target.field.values):
                targets[level] = None
        return Follows((field, target.field), (*targets, None))


def find_bands(columns: Sequence[TrainingColumn]) -> Iterator[Ranges]:
    rows = len(columns[0].cells)
    screen = slice(None, None, max(rows // _SCREEN_ROWS, 1))
    for i, j in column_pairs(len(columns), rows):
        for source, target in ((columns[i], columns[j]), (columns[j], columns[i])):
            if _could_be_bands(source, target) and _extents(source, target, screen) is not None:
                yield from _bands(source, target)


def _could_be_bands(source: TrainingColumn, target: TrainingColumn) -> bool:
    if source.field.kind == "text" or not target.field.closed:
        return False
    bands = len(target.field.values)
    # With no more values than bands, the source is the target's code, which `pairs` finds.
    has_more_values = len(source.field.values) > bands or not source.field.closed
    return 2 <= bands <= _MOST_BANDS and has_more_values


def _extents(
    source: TrainingColumn, target: TrainingColumn, rows: slice
) -> list[tuple[float, float, int]] | None:
    """The lowest and highest number under each of the target's levels, unless two overlap."""
    numbers = source.quantities[rows]
    levels = target.levels[rows]
    lowest = np.full(target.field.levels, np.nan)
    highest = lowest.copy()
    np.fmin.at(lowest, levels, numbers)
    np.fmax.at(highest, levels, numbers)
    listed = np.flatnonzero(~np.isnan(lowest[: len(target.field.values)]))
    ordered = listed[np.argsort(lowest[listed])]
    if (highest[ordered[:-1]] >= lowest[ordered[1:]]).any():
        return None
    return list(zip(lowest[ordered], highest[ordered], ordered.tolist(), strict=True))


def _bands(source: TrainingColumn, target: TrainingColumn) -> Iterator[Ranges]:
    extents = _extents(source, target, slice(None))
    known = ~np.isnan(source.quantities)
    counts = np.bincount(target.levels[known], minlength=target.field.levels)
    if not extents or counts.sum() - counts.max() < LEAST_EXPECTED or counts[-1]:
        return
    # Measures whose band is too rare to be named must lie beyond the others, where no rule applies.
    unnamed = source.quantities[known & (target.levels >= len(target.field.values))]
    below = unnamed[unnamed < extents[0][0]]
    above = unnamed[unnamed > extents[-1][1]]
    if len(below) + len(above) < len(unnamed):
        return
    if len(below):
        extents.insert(0, (below.min(), below.max(), len(target.field.values)))
    if len(above):
        extents.append((above.min(), above.max(), len(target.field.values)))

    lowest, highest, levels = zip(*extents, strict=True)
    borders = zip(highest[:-1], lowest[1:], strict=True)
    cuts = tuple(_cut_between(source, low, high) for low, high in borders)
    yield Ranges(source.name, target.name, cuts, levels)


def _cut_between(source: TrainingColumn, low: float, high: float) -> float:
    """The roundest number above `low` and up to `high` that is not a rare row's own value."""
    high_is_common = np.count_nonzero(source.quantities == high) >= FEWEST_PEOPLE
    coarsest = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(coarsest, coarsest - 15, -1):
        for unit in (10.0**power, 10.0**power / 2):
            cut = round(math.floor(high / unit) * unit, 1 - power)
            if low < cut < high or (cut == high and high_is_common):
                return float(cut)
    return float(low + high) / 2
