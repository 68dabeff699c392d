"""Whose each record is, and samples of whole people."""

import decimal
import re
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.data.notation.cells import GAPS, as_text
from drip_tf.errors import DripError
from drip_tf.names import fold

_LARGEST_SHARE = 20  # no person fills more than one part in this many of a sample
_ZERO_FRACTION = re.compile(r"[.,]0+$")
# A single point sets off decimals, so `12.345` is not `12345`.
_IN_THOUSANDS = re.compile(r"(\d{1,3}(?:[,'\s]\d{3})+)(?:\.0+)?|(\d{1,3}(?:\.\d{3}){2,})(?:,0+)?")
_WITH_EXPONENT = re.compile(r"\d(\.\d+e\+?|e\+)\d\d?")
_NOBODY = {fold(word) for word in GAPS}


def read_people(groups: Any, rows: int) -> np.ndarray:
    """Each row's person, numbered from 0. A row without one is a person of its own."""
    if groups is None:
        return np.arange(rows)
    if np.shape(groups) != (rows,):
        raise DripError(
            f"groups has the shape {np.shape(groups)}. "
            f"Give one identity for each of the {rows:,} rows."
        )
    names = person_names(pd.Series(groups, dtype=object))
    person = pd.factorize(names)[0]
    return number_people(np.where(names == "", -1 - np.arange(rows), person), rows)


def person_names(cells: pd.Series) -> np.ndarray:
    """Each row's person as `person_name` spells it, and "" for a gap."""
    codes, people = pd.factorize(cells)
    spell = str if pd.api.types.is_integer_dtype(cells) else person_name
    return np.array([*map(spell, people.tolist()), ""], dtype=object)[codes]


def person_name(cell: Any) -> str:
    """One spelling, however this month's file has it: 1007, 1007.0, "001007" or "1,007"."""
    if isinstance(cell, float | np.floating | decimal.Decimal) and cell % 1 == 0:
        cell = int(cell)
    name = fold(as_text(cell))
    if not name[:1].isdecimal():
        return "" if name in _NOBODY else name
    if found := _IN_THOUSANDS.fullmatch(name):
        name = "".join(filter(str.isdecimal, found[1] or found[2]))
    elif _WITH_EXPONENT.fullmatch(name):
        name = f"{decimal.Decimal(name):f}"
    digits = _ZERO_FRACTION.sub("", name)
    return (digits.lstrip("0") or "0") if digits.isdecimal() else name


def number_people(groups: np.ndarray | None, rows: int) -> np.ndarray:
    """People who are already told apart, numbered from 0 in the order in which they appear."""
    if groups is None:
        return np.arange(rows)
    return pd.factorize(np.asarray(groups), use_na_sentinel=False)[0]


def times_before(numbers: np.ndarray) -> np.ndarray:
    """For each entry, how often its number has come before."""
    return pd.Series(numbers).groupby(numbers).cumcount().to_numpy()


def count_people(codes: np.ndarray, people: np.ndarray | None, size: int) -> np.ndarray:
    """How many people have each code from 0 to `size`. Without `people`, each row is a person."""
    filled = codes >= 0
    if people is None:
        return np.bincount(codes[filled], minlength=size)
    pairs = pd.unique(people[filled].astype("int64") * size + codes[filled])
    return np.bincount(pairs % max(size, 1), minlength=size)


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
    rows = rows[times_before(person[rows]) < max(most // _LARGEST_SHARE, 2)]
    turn = generator.permutation(person.max() + 1)[person[rows]]
    return np.sort(rows[np.argsort(turn, kind="stable")[:most]])


def resample_people(people: int, resamples: int, generator: np.random.Generator) -> np.ndarray:
    """(resamples, people): how often a bootstrap draws each person."""
    chances = np.full(people, 1 / people)
    return generator.multinomial(people, chances, size=resamples).astype(np.float32)
