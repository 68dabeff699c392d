"""Labels that come beside the records, and not as their columns."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from drip_tf.errors import DripError
from drip_tf.records.people import blank_as_missing
from drip_tf.records.secrets import Secret


def labels_beside(labels: Any, count: int, role: str, *, noun: str = "vector") -> list[Secret]:
    """An array, a Series, a DataFrame or a dict of arrays, each with one value per `noun`."""
    secrets = []
    for name, values in named_labels(labels, role, noun).items():
        secret = Secret.of(blank_as_missing(values), name)
        if len(secret) != count:
            raise DripError(
                f'"{name}" has {len(secret):,} values for {count:,} {noun}s. Give one for each.'
            )
        secrets.append(secret)
    return secrets


def named_labels(labels: Any, role: str, noun: str) -> dict[str, Any]:
    """Each label's values by its name, which is `role` if it has none."""
    if isinstance(labels, str):
        raise DripError(
            f'{noun}s have no columns, so {role}="{labels}" names nothing. '
            "Pass the labels themselves."
        )
    if not isinstance(labels, Mapping | pd.DataFrame):
        labels = {getattr(labels, "name", None) or role: labels}
    named = {str(name): values for name, values in labels.items()}
    if not named:
        raise DripError(f"{role} is empty. Give one label for each {noun}.")
    return named


def paired(values: Any, index: pd.Index | None, what: str) -> Any:
    """Labels in the order of the rows that have this index.

    Labels that are paired with the wrong rows look perfectly private. So if the two indexes hold
    the same rows in two orders, and one is the plain count that any new table has, this refuses.
    """
    if isinstance(values, Mapping):
        return {name: paired(column, index, what) for name, column in values.items()}
    if index is None or not isinstance(values, pd.Series | pd.DataFrame):
        return values
    own = values.index
    if own.equals(index) or len(own) != len(index) or own.nlevels != index.nlevels:
        return values
    if not (own.isin(index).all() and index.isin(own).all()):
        return values
    count = pd.RangeIndex(len(index))
    if own.is_unique and not own.equals(count) and not index.equals(count):
        return values.loc[index]
    raise DripError(
        f"the index of {what} holds the same rows as the data, in another order. "
        "To pair them by index, pass labels.loc[rows.index]. "
        "To pair them by position, pass labels.to_numpy()."
    )
