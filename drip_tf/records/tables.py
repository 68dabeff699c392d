"""The arguments of a table audit, checked and brought into one form."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.errors import DripError
from drip_tf.limits import MAX_CATEGORIES, MAX_COLUMNS
from drip_tf.names import find_column, listing
from drip_tf.records.features import pair_columns
from drip_tf.records.secrets import Secret


@dataclass(frozen=True)
class Label:
    secret: Secret
    column: Hashable  # in the raw table; for values that were given directly, the name that a column would have


def as_frame(
    data: Any, what: str, *, like: pd.DataFrame | None = None, without: tuple[Hashable, ...] = ()
) -> pd.DataFrame:
    """An array takes the headers of `like` if it is as wide, with or `without` the label columns."""
    if not isinstance(data, pd.DataFrame):
        if np.ndim(data) != 2:
            raise DripError(
                f"{what} must be a DataFrame or a 2-d array, not {type(data).__name__} of shape {np.shape(data)}."
            )
        data = pd.DataFrame(data.toarray() if hasattr(data, "toarray") else data).infer_objects()
        if like is not None:
            options = [list(like.columns), [name for name in like.columns if name not in without]]
            own = [f"released {index}" for index in data.columns]
            data = data.set_axis(
                next((names for names in options if len(names) == len(own)), own), axis=1
            )
    if data.shape[1] > MAX_COLUMNS:
        raise DripError(
            f"{what} has {data.shape[1]:,} columns, and the limit is {MAX_COLUMNS:,}. Leave some out."
        )
    if not data.columns.is_unique:
        twice = data.columns[data.columns.duplicated()].unique()
        raise DripError(f"{what} has more than one column named {listing(twice)}. Rename them.")
    half = {name: "float32" for name, dtype in data.dtypes.items() if dtype == np.float16}
    return data.astype(half) if half else data


def read_labels(given: Any, raw: pd.DataFrame, role: str) -> list[Label]:
    """Column names or positions, or the values themselves: a Series, an array, a DataFrame or a dictionary."""
    if given is None:
        return []
    if isinstance(given, Mapping | pd.DataFrame):
        named = dict(given.items())
    elif _holds_values(given, raw):
        name = getattr(given, "name", None)
        named = {role if name is None else name: given}
    else:
        names = list(given) if pd.api.types.is_list_like(given) else [given]
        named = {column: raw[column] for column in (_column(name, raw) for name in names)}
    labels, found = [], pair_columns(named, raw.columns)
    for name, values in named.items():
        secret = Secret.of(one_per_row(values, raw, f'"{name}"'), str(name))
        if len(secret.classes or ()) > MAX_CATEGORIES:
            raise DripError(
                f'"{name}" has {len(secret.classes or ()):,} classes, and the limit is {MAX_CATEGORIES:,}. '
                "Group them into fewer. An identifier is no attribute to infer: leave it out of the release."
            )
        labels.append(Label(secret, found.get(name, name)))
    return labels


def read_groups(groups: Any, raw: pd.DataFrame) -> np.ndarray:
    """Each row's person, as a number. A row without one is a person of its own."""
    if groups is None:
        return np.arange(len(raw))
    values = (
        one_per_row(groups, raw, "groups")
        if pd.api.types.is_list_like(groups)
        else raw[_column(groups, raw)]
    )
    codes, people = pd.factorize(pd.Series(values))
    return np.where(codes < 0, len(people) + np.arange(len(codes)), codes)


def one_per_row(values: Any, raw: pd.DataFrame, what: str) -> Any:
    if np.ndim(values) != 1 or len(values) != len(raw):
        raise DripError(
            f"{what} needs one value for each of the {len(raw):,} rows, but has the shape {np.shape(values)}."
        )
    if isinstance(values, pd.Series) and not values.index.equals(raw.index):
        counted = any(index.equals(pd.RangeIndex(len(raw))) for index in (values.index, raw.index))
        if not counted and values.index.is_unique and raw.index.isin(values.index).all():
            return values.loc[raw.index]
    return values


def _holds_values(given: Any, raw: pd.DataFrame) -> bool:
    if not pd.api.types.is_list_like(given) or isinstance(given, pd.Index | set):
        return False
    if isinstance(given, pd.Series) or np.ndim(given) > 1:
        return True
    return len(given) > raw.shape[1] or (len(given) == len(raw) and len(set(given)) < len(given))


def _column(name: Hashable, raw: pd.DataFrame) -> Hashable:
    position = (
        isinstance(name, int | np.integer)
        and name not in raw.columns
        and -raw.shape[1] <= name < raw.shape[1]
    )
    return raw.columns[name] if position else find_column(name, raw.columns, "the raw data")
