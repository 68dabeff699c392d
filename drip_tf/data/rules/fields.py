"""A column as the rules see it: floats, and a few levels that those fall into."""

import bisect
import dataclasses
import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from drip_tf.data.columns.base import UNKNOWN, as_tuples
from drip_tf.data.columns.cells import key_of
from drip_tf.data.columns.date import seconds_to_compact

# Each field's floats, by name.
Measures = dict[Hashable, np.ndarray]


@dataclass(frozen=True)
class Field:
    """A number is itself, a date is seconds, and a category is its place in `labels`. NaN is a gap.

    The levels are the listed `values`, then the ranges between `cuts` for all other values, and
    then the gap.
    """

    name: Hashable
    kind: str  # "text", "number", "date" or "compact date"
    values: tuple[float, ...] = ()  # ascending
    labels: tuple[str | float | bool, ...] = ()
    closed: bool = False  # whether only the listed values may be written
    cuts: tuple[float, ...] = ()  # the lowest value of each range but the first
    typical: tuple[float | None, ...] = (None,)  # what to write for each range, if anything
    shares: tuple[float, ...] = ()  # of each level; 0 for one that may not be written
    sentinels: tuple[float, ...] = ()
    step: float = 0.0  # of which every value is a multiple; 0 if there is none
    floor: float = 0.0  # a little inside the training range, whose ends are single rows' values
    ceiling: float = 0.0

    @property
    def gap_level(self) -> int:
        return len(self.values) + len(self.cuts) + 1

    @property
    def levels(self) -> int:
        return self.gap_level + 1

    @cached_property
    def level_values(self) -> np.ndarray:
        """What to write for each level."""
        return np.array([*self.values, *self.typical, None], dtype="float64")

    @cached_property
    def places(self) -> dict[str, float]:
        """The float for each category's key."""
        return {key_of(label): float(place) for place, label in enumerate(self.labels)}

    @cached_property
    def _listed_levels(self) -> dict[float, int]:
        return {value: level for level, value in enumerate(self.values)}

    def measures_of(self, categories: Sequence[Any]) -> np.ndarray:
        """The float for each of a column's categories. In format 2, they may spell dates."""
        if self.kind == "date":
            return np.array(categories, dtype="datetime64[s]").astype(float)
        return np.array([self.places.get(key_of(category), UNKNOWN) for category in categories])

    def level(self, cells: np.ndarray) -> np.ndarray:
        listed = len(self.values)
        if cells.shape == (1,):  # one record, for which NumPy's overhead is most of the time
            cell = cells.item()
            if math.isnan(cell):
                return np.array([self.gap_level])
            unlisted = listed + bisect.bisect(self.cuts, cell)
            return np.array([self._listed_levels.get(cell, unlisted)])
        if self.kind == "text":
            levels = np.where(cells >= 0, cells, listed).astype(np.intp)
        else:
            place = np.searchsorted(self.level_values[:listed], cells)
            is_listed = np.append(self.values, np.nan)[place] == cells
            levels = np.where(is_listed, place, listed + np.searchsorted(self.cuts, cells, "right"))
        levels[np.isnan(cells)] = self.gap_level
        return levels

    def is_quantity(self, cells: np.ndarray) -> np.ndarray:
        """Whether each cell can be compared and added: it is neither a gap nor a sentinel."""
        known = cells > UNKNOWN
        for sentinel in self.sentinels:
            known = known & (cells != sentinel)
        return known

    def snap(self, numbers: np.ndarray, direction: int = 0) -> np.ndarray:
        """The nearest values that the column can hold: above for +1, below for −1, or either."""
        valid = np.setdiff1d(self.values, self.sentinels) if self.closed else ()
        if len(valid):
            above = valid[np.searchsorted(valid, numbers).clip(max=len(valid) - 1)]
            below = valid[(np.searchsorted(valid, numbers, "right") - 1).clip(min=0)]
            nearest = np.where(above - numbers < numbers - below, above, below)
            return {1: above, -1: below, 0: nearest}[direction]
        return to_step(numbers, self.step, direction)

    def spell(self, level: int) -> str:
        """A level in words."""
        if level == self.gap_level:
            return "empty"
        if level < len(self.values):
            return self._spell_value(self.values[level])
        if not self.cuts:
            return "another value"
        place = level - len(self.values)
        if place == 0:
            return f"under {self._spell_value(self.cuts[0])}"
        lowest = self._spell_value(self.cuts[place - 1])
        if place == len(self.cuts):
            return f"{lowest} or more"
        return f"from {lowest} to {self._spell_value(self.cuts[place])}"

    def _spell_value(self, value: float) -> str:
        if self.kind == "text":
            return f'"{self.labels[int(value)]}"'
        if self.kind == "date":
            return str(np.datetime64(int(value), "s")).removesuffix("T00:00:00")
        if self.kind == "compact date":
            value = float(seconds_to_compact(np.array(value)))
        return f"{value:.15g}"

    def to_manifest(self) -> dict[str, Any]:
        return dataclasses.asdict(self)

    @classmethod
    def from_manifest(cls, entry: Mapping[str, Any]) -> Self:
        field = cls(**{key: as_tuples(value) for key, value in entry.items()})
        if len(field.shares) != field.levels or len(field.level_values) != field.levels:
            raise ValueError(f'the rules\' levels of "{field.name}" do not fit together')
        return field


def to_step(numbers: np.ndarray, step: float, direction: int = 0) -> np.ndarray:
    """Multiples of `step`: rounded up for +1, down for −1, or to the nearest."""
    if not step:
        return numbers
    # 0.3 / 0.1 is not quite 3, and must not be rounded down to 2.
    steps = np.round(numbers / step, 6)
    if direction > 0:
        steps = np.ceil(steps)
    elif direction < 0:
        steps = np.floor(steps)
    else:
        steps = np.round(steps)
    # Dividing by 10 gives the float that is spelled 0.3, and multiplying by 0.1 does not.
    multiples = steps * step if step >= 1 else steps / round(1 / step)
    return multiples + 0.0  # adding 0 turns −0 into 0
