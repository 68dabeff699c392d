"""More rows like the real ones. Networks memorise a small table, and then hide nothing in new rows."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from drip_tf.sanitizers.table.schema import Schema, stacked

_DONORS = 8
_RIDGE = 0.02
_WIDEST_COLUMN = 12  # levels by which a category is told apart; rarer ones count as one


def simulate(schema: Schema, frame: pd.DataFrame, rows: int, generator: np.random.Generator) -> pd.DataFrame:
    """One sweep of a Gibbs sampler, by predictive mean matching, from each of `rows` real rows.

    A cell is replaced by that of a real row in which the other columns predict about the same for it. That keeps
    the correlations between columns, and every value is a valid one.
    """
    level, rank = stacked(schema.encode(frame, generator.random((len(frame), len(schema.inputs)))))
    blocks = []
    for index, column in enumerate(schema.inputs):
        if column.bins is not None:
            block = [rank[:, index], *([level[:, index] == column.levels - 1] if column.missing else [])]
        else:
            commonest = np.argsort(column.shares)[::-1][: max(min(column.levels - 1, _WIDEST_COLUMN), 1)]
            block = [level[:, index] == chosen for chosen in commonest]
        blocks.append(np.column_stack(block).astype("float32"))
    ends = np.cumsum([block.shape[1] for block in blocks])
    real = np.hstack(blocks)
    real = (real - real.mean(axis=0)) / (real.std(axis=0) + 1e-6)
    precision = np.linalg.inv(real.T @ real / len(real) + _RIDGE * np.eye(real.shape[1]))

    origin = generator.permutation(rows) % len(frame)
    simulated, made = frame.iloc[origin].reset_index(drop=True), real[origin]
    for index in generator.permutation(len(blocks)):
        own = slice(ends[index] - blocks[index].shape[1], ends[index])
        # One column's regression on all the others can be read off the precision matrix.
        weights = -np.linalg.solve(precision[own, own], precision[own]).T.astype("float32")
        weights[own] = 0
        # Jitter breaks ties, among which a tree would always return the same few rows.
        known, wanted = (x @ weights + generator.normal(0, 0.01, (len(x), weights.shape[1])) for x in (real, made))
        nearest = KDTree(known).query(wanted, k=list(range(1, min(_DONORS, len(real)) + 1)), eps=0.5)[1]
        donor = nearest[np.arange(rows), generator.integers(nearest.shape[1], size=rows)]
        made[:, own] = real[donor, own]
        name = schema.inputs[index].name
        simulated[name] = frame[name].iloc[donor].reset_index(drop=True)
    return simulated


def scramble(schema: Schema, frame: pd.DataFrame, generator: np.random.Generator) -> pd.DataFrame:
    """Swap a random share of each row's cells for those of other rows, as a sanitizer might."""
    scrambled, share, own = frame.reset_index(drop=True), generator.random(len(frame)) ** 2, np.arange(len(frame))
    for name in schema.named("sanitized", "filled"):
        donor = np.where(generator.random(len(frame)) < share, generator.permutation(own), own)
        scrambled[name] = frame[name].iloc[donor].reset_index(drop=True)
    return scrambled
