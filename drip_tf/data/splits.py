"""Folds and held-out parts, stratified by the secret, that never divide a person.

scikit-learn's splitters cannot stratify by a number or by a label with gaps.
"""

import numpy as np
import pandas as pd

from drip_tf.data.labels import Label
from drip_tf.data.people import number_people
from drip_tf.errors import DripError
from drip_tf.limits import SMALL_TABLE

FEWEST_ROWS = 20


def check_rows(secret: Label) -> None:
    known = secret.known.sum()
    if known < FEWEST_ROWS:
        raise DripError(
            f'"{secret.name}" is known for {known} rows. An audit needs {FEWEST_ROWS} or more.'
        )


def assign_folds(
    secret: Label, *, groups: np.ndarray | None = None, seed: int = 0, count: int | None = None
) -> np.ndarray:
    """Each row's fold: stratified by the secret, and with all rows of one person together."""
    check_rows(secret)
    if count is None:
        count = 5 if len(secret) < SMALL_TABLE else 3
    person = number_people(groups, len(secret))
    typical = pd.Series(secret.values).groupby(person).median().to_numpy()
    if len(typical) < count:
        raise DripError(
            f"there are {len(typical)} groups, and an audit needs {count} or more to split them."
        )
    return stratified_turns(typical, seed)[person] % count


def stratified_turns(labels: np.ndarray, seed: int) -> np.ndarray:
    """Each item's place in a queue that is sorted by label, and random within one."""
    lots = np.random.default_rng(seed).random(len(labels))
    return np.argsort(np.lexsort([lots, labels]))


def split_people(
    classes: np.ndarray, person: np.ndarray, share: float, generator: np.random.Generator
) -> np.ndarray:
    """A mask of about `share` of each class's rows that never divides a person."""
    _, first, person, sizes = np.unique(
        person, return_index=True, return_inverse=True, return_counts=True
    )
    chosen = np.zeros(len(sizes), dtype=bool)
    for label in np.unique(classes):
        people = generator.permutation(np.flatnonzero(classes[first] == label))
        middles = np.cumsum(sizes[people]) - sizes[people] / 2
        chosen[people[middles < share * sizes[people].sum()]] = True
    return chosen[person]
