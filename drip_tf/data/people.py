"""Whose each record is, and samples of whole people."""

from typing import Any

import numpy as np
import pandas as pd

from drip_tf.errors import DripError

_LARGEST_SHARE = 20  # no person fills more than one part in this many of a sample


def read_people(groups: Any, rows: int) -> np.ndarray:
    """Each row's person, numbered from 0. A row without one is a person of its own."""
    if groups is None:
        return np.arange(rows)
    if np.shape(groups) != (rows,):
        raise DripError(
            f"groups has the shape {np.shape(groups)}. "
            f"Give one identity for each of the {rows:,} rows."
        )
    person, names = pd.factorize(pd.Series(blank_as_missing(groups), dtype=object))
    nameless = person < 0
    return np.where(nameless, len(names) + np.cumsum(nameless) - 1, person)


def number_people(groups: np.ndarray | None, rows: int) -> np.ndarray:
    """People who are already told apart, numbered from 0 in the order in which they appear."""
    if groups is None:
        return np.arange(rows)
    return pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]


def blank_as_missing(values: Any) -> Any:
    """An array of text has no other way to say that a label is unknown."""
    if isinstance(values, np.ndarray) and values.dtype.kind == "U":
        return np.where(np.char.strip(values) == "", np.array(None), values)
    return values


def sample_people(person: np.ndarray, most: int, generator: np.random.Generator) -> np.ndarray:
    """At most `most` row numbers, in order, of whole people."""
    if len(person) <= most:
        return np.arange(len(person))
    rows = generator.permutation(len(person))
    earlier = pd.Series(person[rows]).groupby(person[rows]).cumcount().to_numpy()
    rows = rows[earlier < max(most // _LARGEST_SHARE, 2)]
    turn = generator.permutation(person.max() + 1)[person[rows]]
    return np.sort(rows[np.argsort(turn, kind="stable")[:most]])


def resample_people(people: int, resamples: int, generator: np.random.Generator) -> np.ndarray:
    """(resamples, people): how often a bootstrap draws each person."""
    chances = np.full(people, 1 / people)
    return generator.multinomial(people, chances, size=resamples).astype(np.float32)
