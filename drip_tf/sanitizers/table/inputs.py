"""Check what a user hands to TableSanitizer, and settle each column's role."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from drip_tf.errors import DripError
from drip_tf.limits import MAX_COLUMNS
from drip_tf.names import find_column, listing

_OPTIONS = {
    "private": "private",
    "public": "public",
    "kept": "keep",
    "dropped": "drop",
    "filled": "fill",
}


def as_frame(X: Any, *, fewest_rows: int = 0) -> pd.DataFrame:
    """An array's columns are named 0, 1, ..."""
    if not isinstance(X, pd.DataFrame):
        array = check_array(
            X, dtype=None, ensure_all_finite=False, ensure_min_samples=max(fewest_rows, 1)
        )
        X = pd.DataFrame(array).infer_objects()
    if X.shape[1] > MAX_COLUMNS:
        raise DripError(
            f"the table has {X.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}. Leave some out."
        )
    if X.columns.has_duplicates:
        raise DripError(
            f"two columns are named {listing(X.columns[X.columns.duplicated()])}. Rename one."
        )
    if odd := [name for name in X.columns if not isinstance(name, str | int | np.integer)]:
        raise DripError(
            f"column names must be text or whole numbers, and these are not: {listing(odd)}. Rename them."
        )
    if len(X) < fewest_rows:
        raise DripError(
            f"the table has {len(X)} row(s), and fitting needs {fewest_rows}, or better a few hundred."
        )
    return X


def names_of(option: Any, frame: pd.DataFrame) -> list[Hashable]:
    """The frame's own spelling of one name or of several."""
    if option is None:
        return []
    wanted = option if isinstance(option, Iterable) and not isinstance(option, str) else [option]
    found = [find_column(name, frame.columns.tolist()) for name in wanted]
    return list(
        dict.fromkeys(int(name) if isinstance(name, np.integer) else name for name in found)
    )


def assign_roles(**named: list[Hashable]) -> dict[Hashable, str]:
    """One role per column. Only a private or public column may be filled as well, and is then written."""
    roles: dict[Hashable, str] = {}
    for role in _OPTIONS:
        for name in named[role]:
            if name in roles and not (role == "filled" and roles[name] in ("private", "public")):
                raise DripError(
                    f'"{name}" is given as both --{_OPTIONS[roles[name]]} and --{_OPTIONS[role]}. Choose one.'
                )
            roles[name] = role
    return roles
