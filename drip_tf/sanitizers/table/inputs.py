"""Check what a user hands to TableSanitizer, and settle each column's role."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from drip_tf.data import containers
from drip_tf.errors import DripError
from drip_tf.limits import MAX_COLUMNS
from drip_tf.names import column_listing, find_column

_OPTION_OF_ROLE = {
    "private": "--private",
    "public": "--public",
    "kept": "--keep",
    "dropped": "--drop",
    "filled": "--fill",
}


def as_frame(X: Any, *, fewest_rows: int = 0) -> pd.DataFrame:
    """An array's columns are named 0, 1, ..."""
    if containers.is_other_table(X):
        X = containers.to_pandas(X)
    if not isinstance(X, pd.DataFrame):
        fewest = max(fewest_rows, 1)
        array = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=fewest)
        X = pd.DataFrame(array).infer_objects()
    if X.shape[1] > MAX_COLUMNS:
        raise DripError(
            f"the table has {X.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Leave some out."
        )
    check_unique_names(X)
    odd = [name for name in X.columns if not isinstance(name, str | int | np.integer)]
    if odd:
        raise DripError(
            f"column names must be text or whole numbers, and these are not: "
            f"{column_listing(odd)}. Rename them."
        )
    if len(X) < fewest_rows:
        raise DripError(
            f"the table has {len(X)} row(s), and fitting needs {fewest_rows}, "
            "or better a few hundred."
        )
    return X


def check_unique_names(frame: pd.DataFrame) -> None:
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()]
        raise DripError(f"two columns are named {column_listing(repeated)}. Rename one.")


def names_of(option: Any, frame: pd.DataFrame) -> list[Hashable]:
    """The frame's own spelling of one name or of several."""
    if option is None:
        return []
    several = isinstance(option, Iterable) and not isinstance(option, str)
    wanted = option if several else [option]
    found = [find_column(name, frame.columns.tolist()) for name in wanted]
    plain = [int(name) if isinstance(name, np.integer) else name for name in found]
    return list(dict.fromkeys(plain))


def assign_roles(**named: list[Hashable]) -> dict[Hashable, str]:
    """One role for each column. A private or public one may be filled too, and is then written."""
    roles: dict[Hashable, str] = {}
    for role, option in _OPTION_OF_ROLE.items():
        for name in named[role]:
            earlier = roles.get(name)
            fills_a_label = role == "filled" and earlier in ("private", "public")
            if earlier is not None and not fills_a_label:
                raise DripError(
                    f'"{name}" is given as both {_OPTION_OF_ROLE[earlier]} and {option}. '
                    "Choose one."
                )
            roles[name] = role
    return roles
