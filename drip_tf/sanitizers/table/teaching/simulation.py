"""More rows like the real ones. Networks memorise a small table, and hide nothing in new rows."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.levels.schema import Schema

_DONORS = 8
_RIDGE = 0.02
_JITTER = 0.01  # breaks ties, among which a tree would always return the same few rows
_WIDEST_COLUMN = 12  # levels by which a category is told apart; rarer ones count as one
_WIDEST_SET = 1500  # features. The cost is cubic in them, so a wider table is matched in sets.


def simulate(
    schema: Schema, frame: pd.DataFrame, rows: int, generator: np.random.Generator
) -> pd.DataFrame:
    """One sweep of a Gibbs sampler, by predictive mean matching, from each of `rows` real rows.

    A cell is replaced by that of a real row in which the other columns predict about the same for
    it. That keeps the correlations between columns, and every value is a valid one.
    """
    values = schema.values(frame)
    blocks = [_features(column, values[column.name]) for column in schema.read]
    origin = generator.permutation(rows) % len(frame)
    donors: dict[Hashable, np.ndarray] = {}
    sets = np.cumsum([block.shape[1] for block in blocks]) // _WIDEST_SET
    for label in np.unique(sets):
        members = np.flatnonzero(sets == label)
        found = _sweep([blocks[index] for index in members], origin, generator)
        for index, donor in found.items():
            donors[schema.read[members[index]].name] = donor
    return _gathered(frame, donors, origin)


def _features(column: Column, values: np.ndarray) -> np.ndarray:
    level = column.level(values)
    rank = column.rank(values, level)
    if column.bins is None:
        count = np.clip(column.levels - 1, 1, _WIDEST_COLUMN)
        commonest = np.argsort(column.shares)[::-1][:count]
        parts = [level == chosen for chosen in commonest]
    elif column.type is not None and column.type.gaps:
        parts = [rank, level == column.levels - 1]
    else:
        parts = [rank]
    return np.column_stack(parts).astype("float32")


def _sweep(
    blocks: list[np.ndarray], origin: np.ndarray, generator: np.random.Generator
) -> dict[int, np.ndarray]:
    """For each block of features, the real rows from which the simulated ones take that column."""
    starts = np.cumsum([0, *(block.shape[1] for block in blocks)])
    real = np.hstack(blocks)
    real = (real - real.mean(axis=0)) / (real.std(axis=0) + 1e-6)
    precision = np.linalg.inv(real.T @ real / len(real) + _RIDGE * np.eye(real.shape[1]))
    made = real[origin]
    neighbours = list(range(1, min(_DONORS, len(real)) + 1))
    donors = {}
    for index in generator.permutation(len(blocks)):
        own = slice(starts[index], starts[index + 1])
        # One column's regression on all the others can be read off the precision matrix.
        weights = -np.linalg.solve(precision[own, own], precision[own]).T.astype("float32")
        weights[own] = 0
        known = _jittered(real @ weights, generator)
        wanted = _jittered(made @ weights, generator)
        _, nearest = KDTree(known).query(wanted, k=neighbours, eps=0.5)
        chosen = generator.integers(len(neighbours), size=len(made))
        donors[index] = nearest[np.arange(len(made)), chosen]
        made[:, own] = real[donors[index], own]
    return donors


def _jittered(points: np.ndarray, generator: np.random.Generator) -> np.ndarray:
    return points + generator.normal(0, _JITTER, points.shape)


def scramble(schema: Schema, frame: pd.DataFrame, generator: np.random.Generator) -> pd.DataFrame:
    """Swap a random share of each row's cells for those of other rows, as a sanitizer might."""
    share = generator.random(len(frame)) ** 2
    own = np.arange(len(frame))
    donors = {}
    for name in schema.named("sanitized", "filled"):
        swapped = generator.random(len(frame)) < share
        donors[name] = np.where(swapped, generator.permutation(own), own)
    return _gathered(frame, donors, own)


def _gathered(
    frame: pd.DataFrame, donors: dict[Hashable, np.ndarray], otherwise: np.ndarray
) -> pd.DataFrame:
    columns = {}
    for name, cells in frame.items():
        columns[name] = cells.iloc[donors.get(name, otherwise)].reset_index(drop=True)
    return pd.DataFrame(columns)
