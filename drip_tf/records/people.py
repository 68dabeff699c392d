"""Labels that come beside an array of vectors, and splits that keep each person's rows together."""

from typing import Any

import numpy as np
import pandas as pd

from drip_tf.errors import DripError
from drip_tf.records.labels import labels_beside
from drip_tf.records.secrets import Secret


def read_labels(labels: Any, rows: int, role: str) -> list[Secret]:
    return labels_beside(
        labels,
        rows,
        role,
        noun="vector",
        read=lambda v, name: Secret.of(_blank_as_missing(v), name),
    )


def read_people(groups: Any, rows: int) -> np.ndarray:
    """Each row's person, numbered from 0. A row without one is a person of its own."""
    if groups is None:
        return np.arange(rows)
    if np.shape(groups) != (rows,):
        raise DripError(
            f"groups has the shape {np.shape(groups)}. Give one identity for each of the {rows:,} rows."
        )
    person, names = pd.factorize(pd.Series(_blank_as_missing(groups), dtype=object))
    return np.where(person < 0, len(names) + np.cumsum(person < 0) - 1, person)


def _blank_as_missing(values: Any) -> Any:
    """An array of text has no other way to say that a label is unknown."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "U":
        return np.where(np.char.strip(values) == "", np.array(None), values)
    return values


def sample_people(person: np.ndarray, most: int, generator: np.random.Generator) -> np.ndarray:
    """At most `most` row numbers, in order: whole people, none of whom fills more than a twentieth."""
    if len(person) <= most:
        return np.arange(len(person))
    rows = generator.permutation(len(person))
    rows = rows[
        pd.Series(person[rows]).groupby(person[rows]).cumcount().to_numpy() < max(most // 20, 2)
    ]
    turn = generator.permutation(person.max() + 1)[person[rows]]
    return np.sort(rows[np.argsort(turn, kind="stable")[:most]])


def resample_people(people: int, resamples: int, generator: np.random.Generator) -> np.ndarray:
    """(resamples, people): how often a bootstrap draws each person."""
    return generator.multinomial(people, np.full(people, 1 / people), size=resamples).astype(
        np.float32
    )
