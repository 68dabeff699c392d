"""Noise that follows the person, so that releasing a record again tells nothing new."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from drip_tf import noise
from drip_tf.errors import DripError
from drip_tf.names import find_column, match_column
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.schema import Schema
from drip_tf.sanitizers.table.tally import Tally
from drip_tf.sanitizers.table.values import key_of

# Rows that share their noise show an attacker that noise. So one name may have this many rows, or
# this many times the most that a person had in training.
_CROWD = 100
_CROWD_FACTOR = 10
_ZERO_FRACTION = re.compile(r"\.0+$")
_IN_THOUSANDS = re.compile(r"\d{1,3}(?:[,.'\s]\d{3})+")


def release_by_person(
    mechanism: Mechanism,
    frame: pd.DataFrame,
    *,
    groups: Hashable | None,
    key: bytes | None = None,
    seed: int | None = None,
    offset: int = 0,
    refuse_crowds: bool = True,
) -> tuple[pd.DataFrame, Tally]:
    """With a `key`, each person in the column `groups` gets the same noise in every release.

    Without one, the rows of a person share their noise within this release, as they did in the
    model's audit.
    """
    if key is not None:
        column = find_column(check_groups_for_key(groups), frame.columns)
    else:
        column = None if groups is None else match_column(groups, frame.columns)
    if column is None:
        release, tally = mechanism.release(frame, seed=seed, offset=offset)
        if groups is not None:
            tally.absent_groups = (str(groups),)
        return release, tally

    check_not_a_label(mechanism.schema, column)
    names = _names(frame[column])
    nameless = np.flatnonzero(names == "")
    if key is None:
        key = noise.key_from(noise.fresh_seed() if seed is None else seed)
        # Names are folded to lower case, so no person has one of these.
        names[nameless] = [f"ROW {offset + row}" for row in nameless]
    elif len(nameless):
        raise DripError(
            f'"{column}" is empty in {len(nameless):,} of the rows, and a keyed release needs '
            "each row's person. Fill it in, or leave those rows out."
        )
    if refuse_crowds:
        _check_no_crowd(mechanism.schema, frame, column, names)
    release, tally = mechanism.release(frame, keyed=noise.Keyed(key, names.tolist()))
    tally.forget(str(column))
    return release, tally


def check_groups_for_key(groups: Hashable | None) -> Hashable:
    if groups is None:
        raise DripError(
            "a key ties the noise to each person, so it needs the column that names them. "
            "Give --groups COL, or groups= in Python."
        )
    return groups


def check_not_a_label(schema: Schema, groups: Hashable | None) -> None:
    if groups is not None and match_column(groups, schema.named("private", "public")) is not None:
        raise DripError(
            f'"{groups}" is private or public, so it cannot name the people: noise that follows it '
            "would give it away. Give --groups the column that identifies each person."
        )


def _check_no_crowd(
    schema: Schema, frame: pd.DataFrame, column: Hashable, names: np.ndarray
) -> None:
    """Copies of a row count once, since they come out alike."""
    most = max(_CROWD, _CROWD_FACTOR * schema.most_rows_each)
    rows = pd.Series(names).value_counts()
    for name in rows.index[rows > most]:
        distinct = len(frame[names == name].astype(str).drop_duplicates())
        if distinct > most:
            raise DripError(
                f'{distinct:,} rows have "{name}" in "{column}", and no person had over '
                f"{schema.most_rows_each:,} in training. So many rows with the same noise would "
                "give the secret away. If it is a placeholder, give each person an identifier of "
                "their own. If it is one person, fit with --groups on rows like these."
            )


def _names(cells: pd.Series) -> np.ndarray:
    """Each row's person as text, and "" for a gap."""
    codes, people = pd.factorize(cells)
    names = [person_name(person) for person in people.tolist()]
    return np.array([*names, ""], dtype=object)[codes]


def person_name(value: Any) -> str:
    """One spelling, however this month's file has it: 1007, 1007.0, "001007" or "1,007"."""
    name = key_of(value)
    if _IN_THOUSANDS.fullmatch(name):
        name = "".join(filter(str.isdecimal, name))
    digits = _ZERO_FRACTION.sub("", name)
    if digits.isdecimal():
        return digits.lstrip("0") or "0"
    return name
