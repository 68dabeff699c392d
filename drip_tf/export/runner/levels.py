"""A column's levels: its categories, or its bins and then its sentinels. Last comes any gap."""

import bisect
import itertools
import math

import numpy as np

from .reading import UNKNOWN, Entry


def level_of(column: Entry, value: float) -> int | None:
    """A number out of range takes the nearest bin."""
    if math.isnan(value):
        return len(column["shares"]) - 1 if column["gaps"] else None
    if value == UNKNOWN:
        return None
    if "edges" not in column:
        return int(value) if "places" in column else None
    if value in column["sentinels"]:
        return len(column["knots"]) + column["sentinels"].index(value)
    return bisect.bisect(column["edges"][1:-1], on_axis(column, value))


def secret_level(column: Entry, value: float) -> int | None:
    """A secret that is missing, unseen or out of range is not read."""
    if math.isnan(value):
        return None
    if "edges" in column and value not in column["sentinels"]:
        is_inside = column["edges"][0] <= on_axis(column, value) <= column["edges"][-1]
        return level_of(column, value) if is_inside else None
    return level_of(column, value)


def rank_of(column: Entry, value: float, level: int) -> float:
    """A game of formats 1 and 2 reads the rank of the very number, and any other its level's."""
    if "rank_curve" in column and value > UNKNOWN and level < len(column["knots"]):
        return float(np.interp(on_axis(column, value), *column["rank_curve"]))
    return column["ranks"][level]


def on_axis(column: Entry, value: float) -> float:
    """An amount as its bins count it. Cells that differ only in their precision are equal here."""
    if "edges" not in column:
        return value
    unit = column["unit"]
    number = value / unit if unit >= 1 else np.rint(max(value, -1e18) * round(1 / unit))
    return _rounded(column, number)


def draw_level(column: Entry, uniform: float) -> int:
    """By the levels' shares in training."""
    return bisect.bisect_left(list(itertools.accumulate(column["shares"][:-1])), uniform)


def draw_value(column: Entry, level: int, uniform: float) -> float:
    """Distributed as the level's values were in training."""
    if column["gaps"] and level == len(column["shares"]) - 1:
        return math.nan
    if "edges" not in column:
        return float(level)
    if level >= len(column["knots"]):
        return column["sentinels"][level - len(column["knots"])]
    knots = column["knots"][level]
    last = len(knots) - 1
    position = uniform * last if column["smooth"][level] else math.floor(uniform * len(knots))
    below = int(position)
    rise = knots[min(below + 1, last)] - knots[below]
    number = _rounded(column, knots[below] + rise * (position - below))
    unit = column["unit"]
    return number * unit if unit >= 1 else number / round(1 / unit)


def _rounded(column: Entry, number: float) -> float:
    if column["decimals"] is None:
        return number
    return float(np.round(number, column["decimals"])) + 0.0  # adding 0 turns −0 into 0
