"""Noise that follows the person, so that releasing a record again tells nothing new."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from drip_tf import noise
from drip_tf.errors import DripError
from drip_tf.names import find_column, match_column
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.tally import Tally
from drip_tf.sanitizers.table.values import key_of


def release_by_person(
    mechanism: Mechanism,
    frame: pd.DataFrame,
    *,
    groups: Hashable | None,
    key: bytes | None = None,
    seed: int | None = None,
    offset: int = 0,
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


def _names(cells: pd.Series) -> np.ndarray:
    """Each row's person as text, and "" for a gap."""
    codes, people = pd.factorize(cells)
    names = [person_name(person) for person in people.tolist()]
    return np.array([*names, ""], dtype=object)[codes]


def person_name(value: Any) -> str:
    """One spelling, however this month's file has typed the column: 7, 7.0, "7.0" or "007"."""
    name = key_of(value)
    digits = name.removesuffix(".0")
    if digits.isdecimal():
        return digits.lstrip("0") or "0"
    return name
