"""Folds and held-out parts, stratified by the secret, that never divide a person."""

import numpy as np
import pandas as pd

from drip_tf.errors import DripError
from drip_tf.records.secrets import Secret

FEWEST_ROWS = 20


def check_rows(secret: Secret) -> None:
    if secret.known.sum() < FEWEST_ROWS:
        raise DripError(
            f'"{secret.name}" is known for {secret.known.sum()} rows. An audit needs {FEWEST_ROWS} or more.'
        )


def assign_folds(secret: Secret, *, groups: np.ndarray | None = None, seed: int = 0) -> np.ndarray:
    """Each row's fold: stratified by the secret, and with all rows of one person together."""
    check_rows(secret)
    # On a small table, each row withheld from the attacker weakens it.
    count = 5 if len(secret) < 5000 else 3
    generator = np.random.default_rng(seed)
    if groups is None:
        order = np.lexsort([generator.random(len(secret)), secret.values])
        return np.argsort(order) % count
    person, people = pd.factorize(np.asarray(groups), use_na_sentinel=False)
    if len(people) < count:
        raise DripError(
            f"there are {len(people)} groups, and an audit needs {count} or more to split them."
        )
    typical = pd.Series(secret.values).groupby(person).median().to_numpy()
    return (np.argsort(np.lexsort([generator.random(len(people)), typical])) % count)[person]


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
