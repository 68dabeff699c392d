"""A table and its labels as callers hand them over, checked and brought into one form."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from sklearn.utils import check_array

from drip_tf.data.containers import to_pandas
from drip_tf.data.labels import Label, paired
from drip_tf.errors import DripError
from drip_tf.limits import MAX_CATEGORIES, MAX_COLUMNS
from drip_tf.names import find_column, listing, pair_columns


def as_frame(
    data: Any,
    what: str = "the table",
    *,
    like: pd.DataFrame | None = None,
    without: tuple[Hashable, ...] = (),
    fewest_rows: int = 0,
) -> pd.DataFrame:
    """An array takes the headers of `like` if it is as wide, with or `without` the labels."""
    data = to_pandas(data)
    if not isinstance(data, pd.DataFrame):
        data = _from_array(data, what, like, without)
    if len(data) < fewest_rows:
        raise DripError(
            f"{what} has {len(data)} sample(s), and fitting needs {fewest_rows} rows, "
            "or better a few hundred."
        )
    if data.shape[1] > MAX_COLUMNS:
        raise DripError(
            f"{what} has {data.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Leave some out."
        )
    if not data.columns.is_unique:
        twice = data.columns[data.columns.duplicated()].unique()
        raise DripError(f"{what} has more than one column named {listing(twice)}. Rename them.")
    half = {name: "float32" for name, dtype in data.dtypes.items() if dtype == np.float16}
    return data.astype(half) if half else data


def _from_array(
    data: Any, what: str, like: pd.DataFrame | None, without: tuple[Hashable, ...]
) -> pd.DataFrame:
    try:
        array = check_array(data, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
    except ValueError as error:
        raise DripError(f"{what} must be a DataFrame or a 2-d array. {error}") from None
    frame = pd.DataFrame(array).infer_objects()
    if like is None:
        return frame
    unlabelled = [name for name in like.columns if name not in without]
    for names in (list(like.columns), unlabelled):
        if len(names) == frame.shape[1]:
            return frame.set_axis(names, axis=1)
    return frame.add_prefix("released ")


def with_named_index(frame: pd.DataFrame) -> pd.DataFrame:
    """The named levels of the index as columns too, since an index is written out with its rows."""
    for level, name in enumerate(frame.index.names):
        if name is None:
            continue
        values = frame.index.get_level_values(level)
        if name in frame.columns:
            if pd.Index(frame[name]).equals(values):
                continue
            name = f"{name} (index)"
        frame = frame.copy(deep=False)
        frame[name] = values.array
    return frame


def as_label(values: Any, column: Hashable) -> Label:
    secret = Label.of(values, str(column))
    classes = len(secret.classes or ())
    if classes > MAX_CATEGORIES:
        raise DripError(
            f'"{column}" has {classes:,} classes, and the limit is {MAX_CATEGORIES:,}. Group them '
            "into fewer. An identifier is no attribute to infer: leave it out of the release."
        )
    return secret


def label_values(given: Any, raw: pd.DataFrame, role: str) -> dict[Hashable, Any]:
    """Each label's values in the order of `raw`, under the name that `raw` has for it, if any."""
    if given is None:
        return {}
    if isinstance(given, Mapping | pd.DataFrame):
        named = dict(given.items())
    elif _holds_values(given, raw):
        name = getattr(given, "name", None)
        named = {role if name is None else name: given}
    else:
        names = list(given) if is_list_like(given) else [given]
        columns = [column_of(name, raw) for name in names]
        named = {column: raw[column] for column in columns}
    found = pair_columns(named, raw.columns)
    return {
        found.get(name, name): one_per_row(values, raw, f'"{name}"')
        for name, values in named.items()
    }


def group_values(groups: Any, raw: pd.DataFrame) -> np.ndarray | None:
    """Each row's identity, from a column's name or from the values themselves."""
    if groups is None:
        return None
    if is_list_like(groups):
        return np.asarray(one_per_row(groups, raw, "groups"), dtype=object)
    return raw[column_of(groups, raw)].to_numpy(dtype=object)


def one_per_row(values: Any, raw: pd.DataFrame, what: str) -> Any:
    if np.ndim(values) != 1 or len(values) != len(raw):
        raise DripError(
            f"{what} needs one value for each of the {len(raw):,} rows, "
            f"but has the shape {np.shape(values)}."
        )
    return paired(values, raw.index, what)


def column_of(name: Hashable, raw: pd.DataFrame) -> Hashable:
    """The column with this name, or else at this position."""
    if isinstance(name, int | np.integer) and name not in raw.columns:
        within = -raw.shape[1] <= name < raw.shape[1]
        if within:
            return raw.columns[name]
    return find_column(name, raw.columns, "the raw data")


def _holds_values(given: Any, raw: pd.DataFrame) -> bool:
    """Whether `given` has a value for each row, and not a few names of columns."""
    if not is_list_like(given) or isinstance(given, pd.Index | set):
        return False
    if isinstance(given, pd.Series) or np.ndim(given) > 1 or len(given) > raw.shape[1]:
        return True
    repeats = len(set(given)) < len(given)
    return len(given) == len(raw) and repeats
