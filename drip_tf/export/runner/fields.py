"""A column as the rules see it.

Its levels are the listed `values`, then the ranges between `cuts`, and last the gap.
"""

import bisect
import math

import numpy as np

from .reading import UNKNOWN, Entry


def field_level(field: Entry, cell: float) -> int:
    if math.isnan(cell):
        return len(field["shares"]) - 1
    if cell in field["values"]:
        return field["values"].index(cell)
    return len(field["values"]) + bisect.bisect(field["cuts"], cell)


def level_value(field: Entry, level: int) -> float:
    """What a repair writes for a level."""
    value = [*field["values"], *field["typical"], None][level]
    return math.nan if value is None else value


def is_quantity(field: Entry, cell: float) -> bool:
    """Whether a cell can be compared and added: it is neither a gap nor a sentinel."""
    return cell > UNKNOWN and cell not in field["sentinels"]


def within_range(field: Entry, wanted: float, current: float) -> float:
    """No further out of the field's range than `current` is."""
    return min(max(wanted, min(field["floor"], current)), max(field["ceiling"], current))


def snap(field: Entry, number: float, direction: int) -> float:
    """The nearest value that the column can hold: above for +1, and below for −1."""
    valid = [value for value in field["values"] if value not in field["sentinels"]]
    if not field["closed"] or not valid:
        return on_step(field, number, direction)
    if direction > 0:
        return next((value for value in valid if value >= number), valid[-1])
    return next((value for value in reversed(valid) if value <= number), valid[0])


def on_step(field: Entry, number: float, direction: int = 0) -> float:
    step = field["step"]
    if not step:
        return number
    rounding = {1: np.ceil, -1: np.floor, 0: np.rint}[direction]
    steps = float(rounding(np.round(number / step, 6)))
    return (steps * step if step >= 1 else steps / round(1 / step)) + 0.0
