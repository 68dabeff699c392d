"""Rows on their way through a density's columns. A release spends most of its time here.

The first layer reads one-hot levels, so it is a sum of table rows rather than a matrix product.
Neighbouring variables form a *run*, whose table has a row for each combination of their levels.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from drip_tf.sanitizers.table.chain.density import Density, Step, softmax

_MOST_COMBINATIONS = 2048  # in a run. A larger table would not stay in the processor's cache.
_TABLE_VALUES = 2**25  # over twice what all tables hold, so that a wide density has short runs
_TILE = 4  # BLAS makes 16 outputs faster than 15, so products are padded to a multiple of this


class Stage(NamedTuple):
    """A `Step`, laid out for speed."""

    units: slice
    second_units: slice
    levels: int
    runs: int  # that the condition and the earlier columns belong to
    table: np.ndarray  # (those runs' combinations, new units + levels)
    second: np.ndarray  # its first input is always 1, and carries the bias
    output: np.ndarray


class Route:
    """All that walks through one density have in common.

    The density's condition is several variables, which start at `slots` among its inputs.
    """

    def __init__(self, density: Density, slots: Sequence[int]) -> None:
        self.slots = list(slots)
        self.second_hidden, self.hidden = density.second.shape
        starts = np.concatenate([slots, density.starts])
        levels = np.diff(starts).tolist()
        affordable = _TABLE_VALUES // (len(levels) * (self.hidden + sum(levels)))
        runs = _runs(levels, min(affordable, _MOST_COMBINATIONS))

        # For each variable: its run, and how far along that run's table each of its levels leads.
        self.places: list[tuple[int, int]] = []
        run_starts = [0]
        for number, run in enumerate(runs):
            stride = 1
            for variable in run:
                self.places.append((number, stride))
                stride *= levels[variable]
            run_starts.append(run_starts[-1] + stride)
        self.run_starts = np.array(run_starts[:-1], dtype=np.intp)

        self.stages = []
        for known, step in enumerate(density.steps, len(slots)):
            begun = [range(run.start, min(run.stop, known)) for run in runs if run.start < known]
            self.stages.append(_stage(step, starts, begun))


class Walk:
    """Ask for a column's `shares`, then `take` its level.

    `condition` is (slots, rows): the inputs that are set for each row before any column is.
    """

    def __init__(self, route: Route, condition: np.ndarray) -> None:
        self.route = route
        rows = condition.shape[1]
        self.known = np.repeat(route.run_starts[:, None], rows, axis=1)  # places in the tables
        for slot, start in enumerate(route.slots):
            self._set(slot, condition[slot] - start)
        self.first = np.empty((1 + route.hidden, rows), dtype="float32")
        self.first[0] = 1
        self.second = np.empty((route.second_hidden + _TILE, rows), dtype="float32")
        self.zeros = np.zeros(rows, dtype="float32")

    def shares(self, column: int) -> np.ndarray:
        """(levels, rows) probabilities, given the condition and the levels taken so far."""
        stage = self.route.stages[column]
        start = stage.units.start
        usable = stage.units.stop
        new_units = usable - start
        inflow = stage.table.take(self.known[0], axis=0)
        for places in self.known[1 : stage.runs]:
            inflow += stage.table.take(places, axis=0)
        np.maximum(inflow.T[:new_units], self.zeros, out=self.first[1 + start : 1 + usable])
        # The padding spills over into units that a later column fills in.
        second = self.second[stage.second_units.start :][: len(stage.second)]
        np.matmul(stage.second, self.first[: 1 + usable], out=second)
        np.maximum(second, self.zeros, out=second)
        logits = (stage.output @ self.second[: stage.second_units.stop])[: stage.levels]
        logits += inflow.T[new_units:]
        return softmax(logits)

    def take(self, column: int, level: np.ndarray) -> None:
        self._set(len(self.route.slots) + column, level)

    def _set(self, variable: int, level: np.ndarray) -> None:
        run, stride = self.route.places[variable]
        self.known[run] += stride * level


def _runs(levels: list[int], most_combinations: int) -> list[range]:
    runs = []
    start = 0
    combinations = 1
    for variable, count in enumerate(levels):
        if variable > start and combinations * count > most_combinations:
            runs.append(range(start, variable))
            start = variable
            combinations = 1
        combinations *= count
    return [*runs, range(start, len(levels))]


def _stage(step: Step, starts: np.ndarray, runs: list[range]) -> Stage:
    by_level = step.from_known.T
    width = by_level.shape[1]
    tables = []
    for run in runs:
        table = np.zeros((1, width), dtype="float32")
        for variable in run:
            own = by_level[starts[variable] : starts[variable + 1]]
            table = (own[:, None] + table).reshape(-1, width)
        tables.append(table)
    return Stage(
        step.units,
        step.second_units,
        levels=len(step.output),
        runs=len(runs),
        table=np.ascontiguousarray(np.vstack(tables)),
        second=_padded(np.hstack([step.second_bias, step.second])),
        output=_padded(step.output),
    )


def _padded(weights: np.ndarray) -> np.ndarray:
    return np.pad(weights, [(0, -len(weights) % _TILE), (0, 0)])
