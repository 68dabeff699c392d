"""One column is never above another, as a start is never after its end."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from drip_tf.data.rules.fields import Field, Measures
from drip_tf.data.rules.rule import RepairChoice, Rule
from drip_tf.data.rules.survey import LEAST_EXPECTED, TrainingColumn, column_pairs, least_expected

_SCREEN_ROWS = 300  # on which nearly every pair of columns is rejected cheaply
_MARGINS = 8  # typical differences that are stored, for repairs to choose from
_EDGE_ROWS = 20  # that show how the differences end near zero

# Dates that keep an order nearly always do so for a reason, as a birth precedes a hiring, even
# where their ranges hardly overlap.
_LEAST_EXPECTED_OF_DATES = 3

# For a uniform density the first and the next rows are spread alike, give or take a third. In a
# tail the first are spread several times as widely.
_WALL_SPREAD = 1.5
_WALL_TIES = 0.02  # of the rows. Shares that are both often 0 tie now and then without any wall.

# An order that merely happened to hold is broken by about one new row in as many as it was learned
# from. Such orders are kept only while all together cost under this share of new rows.
_DOUBTFUL_SHARE = 0.005


@dataclass(frozen=True)
class Order(Rule):
    """The first field is at most the second, wherever neither is a gap or a sentinel."""

    margins: tuple[float, ...]

    def broken(self, rows: Measures) -> np.ndarray:
        low, high = self.fields
        lows = rows[low.name]
        highs = rows[high.name]
        return (lows > highs) & low.is_quantity(lows) & high.is_quantity(highs)

    def repair(self, rows: Measures, choice: RepairChoice) -> Measures:
        """One cell passes the other by a typical margin: a tie would mark the row as repaired."""
        low, high = self.fields
        lows = rows[low.name]
        highs = rows[high.name]
        margin = np.array(self.margins)[(choice.uniform * len(self.margins)).astype(int)]
        margin[choice.stuck] = 0
        raised = high.snap(np.minimum(lows + margin, high.ceiling), -1)
        raised = np.maximum(raised, high.snap(lows, 1))
        lowered = low.snap(np.maximum(highs - margin, low.floor), 1)
        lowered = np.minimum(lowered, low.snap(highs, -1))
        if low.name in choice.fixed:
            return {high.name: raised}
        if high.name in choice.fixed:
            return {low.name: lowered}
        lower = choice.stuck | (raised < lows)
        return {low.name: np.where(lower, lowered, lows), high.name: np.where(lower, highs, raised)}

    def describe(self) -> str:
        low, high = self.fields
        return f"{low.name} is never {'after' if _is_date(low) else 'above'} {high.name}."


def _is_date(field: Field) -> bool:
    return field.kind in ("date", "compact date")


def learn_orders(
    columns: Sequence[TrainingColumn], settled: set[frozenset[Hashable]]
) -> list[Order]:
    """`settled` has the pairs of names that another rule already speaks for."""
    columns = [column for column in columns if _can_be_ordered(column.field)]
    if not columns:
        return []
    rows = len(columns[0].cells)
    screens = [column.quantities[:: max(rows // _SCREEN_ROWS, 1)] for column in columns]
    firm: list[Order] = []
    doubtful: list[Order] = []
    for i, j in column_pairs(len(columns), rows):
        same_kind = _is_date(columns[i].field) == _is_date(columns[j].field)
        if not same_kind or frozenset((columns[i].name, columns[j].name)) in settled:
            continue
        for lower, upper in ((i, j), (j, i)):
            if (screens[lower] > screens[upper]).any():
                continue
            low = columns[lower]
            high = columns[upper]
            differences = _differences(low, high)
            if differences is not None:
                order = Order((low.field, high.field), _margins(differences))
                is_firm = _is_date(low.field) or _ends_at_a_wall(differences)
                (firm if is_firm else doubtful).append(order)
    return firm + doubtful if len(doubtful) <= max(_DOUBTFUL_SHARE * rows, 1) else firm


def _can_be_ordered(field: Field) -> bool:
    """Order between flags says no more than the pairs of their values do."""
    return field.kind != "text" and not (field.closed and len(field.values) <= 2)


def _differences(low: TrainingColumn, high: TrainingColumn) -> np.ndarray | None:
    """High less low, ascending, if that is never negative though chance would often make it so."""
    known = ~np.isnan(low.quantities) & ~np.isnan(high.quantities)
    lows = low.quantities[known]
    highs = high.quantities[known]
    if len(lows) < 2 * LEAST_EXPECTED or (lows > highs).any() or lows.max() <= highs.min():
        return None
    expected_breaks = np.searchsorted(np.sort(highs), np.sort(lows)).mean()
    needed = _LEAST_EXPECTED_OF_DATES if _is_date(low.field) else least_expected(low, high)
    return np.sort(highs - lows) if expected_breaks >= needed else None


def _ends_at_a_wall(differences: np.ndarray) -> bool:
    """Whether the differences stop short, and do not just thin out before they reach zero.

    Two related measures, such as the shares of two age groups, often keep an order by luck. Their
    smallest differences are then a tail: the first rows are spread much wider than the next.
    """
    smallest = differences[0]
    edge = differences[_EDGE_ROWS - 1]
    next_edge = differences[2 * _EDGE_ROWS - 1]
    if edge == 0:
        return bool(np.mean(differences == 0) >= _WALL_TIES)
    stops_short = edge - smallest <= _WALL_SPREAD * (next_edge - edge)
    far_from_zero = smallest >= 2 * (edge - smallest)
    return bool(stops_short or far_from_zero)


def _margins(differences: np.ndarray) -> tuple[float, ...]:
    """Means of equal parts of the differences, without the far tail."""
    usual = differences[: int(0.95 * len(differences))]
    parts = np.array_split(usual, min(_MARGINS, len(usual) // _EDGE_ROWS))
    return tuple(float(f"{part.mean():.3g}") for part in parts)
