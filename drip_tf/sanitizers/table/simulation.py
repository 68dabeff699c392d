"""More rows like the real ones. Networks memorise a small table, and then hide nothing in new rows."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from drip_tf.sanitizers.table.schema import Schema, stacked

_DONORS = 8
_RIDGE = 0.02
_WIDEST_COLUMN = 12  # levels by which a category is told apart; rarer ones count as one
_WIDEST_SET = 1500


def simulate(
    schema: Schema, frame: pd.DataFrame, rows: int, generator: np.random.Generator
) -> pd.DataFrame:
    """One sweep of a Gibbs sampler, by predictive mean matching, from each of `rows` real rows.

    A cell is replaced by that of a real row in which the other columns predict about the same for it. That keeps
    the correlations between columns, and every value is a valid one.
    """
    level, rank = stacked(schema.encode(frame, generator.random((len(frame), len(schema.inputs)))))
    blocks = []
    for index, column in enumerate(schema.inputs):
        if column.bins is not None:
            block = [
                rank[:, index],
                *([level[:, index] == column.levels - 1] if column.missing else []),
            ]
        else:
            commonest = np.argsort(column.shares)[::-1][
                : max(min(column.levels - 1, _WIDEST_COLUMN), 1)
            ]
            block = [level[:, index] == chosen for chosen in commonest]
        blocks.append(np.column_stack(block).astype("float32"))
    origin = generator.permutation(rows) % len(frame)
    donors: dict[Hashable, np.ndarray] = {}
    # The cost is cubic in the width, so the columns of a very wide table are matched in several sets.
    sets = np.cumsum([block.shape[1] for block in blocks]) // _WIDEST_SET
    for members in (np.flatnonzero(sets == label) for label in np.unique(sets)):
        found = _sweep([blocks[index] for index in members], origin, generator)
        donors |= {schema.inputs[members[index]].name: donor for index, donor in found.items()}
    return _gathered(frame, donors, origin)


def _sweep(
    blocks: list[np.ndarray], origin: np.ndarray, generator: np.random.Generator
) -> dict[int, np.ndarray]:
    """For each block of features, the real rows from which the simulated ones take that column."""
    ends = np.cumsum([block.shape[1] for block in blocks])
    real = np.hstack(blocks)
    real = (real - real.mean(axis=0)) / (real.std(axis=0) + 1e-6)
    precision = np.linalg.inv(real.T @ real / len(real) + _RIDGE * np.eye(real.shape[1]))
    made, donors = real[origin], {}
    for index in generator.permutation(len(blocks)):
        own = slice(ends[index] - blocks[index].shape[1], ends[index])
        # One column's regression on all the others can be read off the precision matrix.
        weights = -np.linalg.solve(precision[own, own], precision[own]).T.astype("float32")
        weights[own] = 0
        # Jitter breaks ties, among which a tree would always return the same few rows.
        known, wanted = (
            x @ weights + generator.normal(0, 0.01, (len(x), weights.shape[1]))
            for x in (real, made)
        )
        nearest = KDTree(known).query(
            wanted, k=list(range(1, min(_DONORS, len(real)) + 1)), eps=0.5
        )[1]
        donors[index] = nearest[
            np.arange(len(made)), generator.integers(nearest.shape[1], size=len(made))
        ]
        made[:, own] = real[donors[index], own]
    return donors


def scramble(schema: Schema, frame: pd.DataFrame, generator: np.random.Generator) -> pd.DataFrame:
    """Swap a random share of each row's cells for those of other rows, as a sanitizer might."""
    share, own = generator.random(len(frame)) ** 2, np.arange(len(frame))
    donors = {
        name: np.where(generator.random(len(frame)) < share, generator.permutation(own), own)
        for name in schema.named("sanitized", "filled")
    }
    return _gathered(frame, donors, own)


def _gathered(
    frame: pd.DataFrame, donors: dict[Hashable, np.ndarray], otherwise: np.ndarray
) -> pd.DataFrame:
    return pd.DataFrame(
        {
            name: cells.iloc[donors.get(name, otherwise)].reset_index(drop=True)
            for name, cells in frame.items()
        }
    )
