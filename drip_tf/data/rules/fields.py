"""A column as the rules see it: floats, and a few levels that those fall into."""

import bisect
import dataclasses
import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from drip_tf.data.rules.single import DAY, days_to_compact
from drip_tf.names import fold

# A cell that is there but is not of its column's kind, or is a category that was not stored.
# It is finite, since JSON has no infinity.
UNKNOWN = -1e300

# Added to a sentinel among compact dates, such as 99999999, to put it past all real seconds.
NOT_A_DAY = 1e12

# Each field's floats, by name. A rule's `broken` also takes one plain float for each.
Rows = dict[Hashable, np.ndarray]


def key_of(value: object) -> str:
    """What identifies a category: `Male` and ` male` are one, and so are 1, 1.0 and "1"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return fold(int(value))
    return fold(value)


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

    def level(self, cells: np.ndarray | float) -> np.ndarray | int:
        listed = len(self.values)
        if isinstance(cells, float):
            if math.isnan(cells):
                return self.gap_level
            return self._listed_levels.get(cells, listed + bisect.bisect(self.cuts, cells))
        if cells.shape == (1,):  # one record, for which NumPy's overhead is most of the time
            return np.array([self.level(cells.item())])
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
        if level >= len(self.values):
            return "another value"
        if self.kind == "text":
            return f'"{self.labels[level]}"'
        value = self.values[level]
        if self.kind == "date":
            return str(np.datetime64(int(value), "s")).removesuffix("T00:00:00")
        return f"{self.as_written(np.array(value)):.15g}"

    def as_written(self, numbers: np.ndarray) -> np.ndarray:
        """The numbers that stand in the table for these floats."""
        if self.kind != "compact date":
            return numbers
        return np.where(
            numbers > NOT_A_DAY / 2, numbers - NOT_A_DAY, days_to_compact(numbers / DAY)
        )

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


def as_tuples(value: Any) -> Any:
    """JSON gives lists for what was stored as tuples."""
    if isinstance(value, list | tuple):
        return tuple(as_tuples(item) for item in value)
    return value
