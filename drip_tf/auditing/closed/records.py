"""The data of a closed environment, a table or arrays by name, as algorithms read it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from drip_tf.errors import DripError
from drip_tf.io.vectors import EMBEDDING
from drip_tf.names import find_column, fold, match_column
from drip_tf.records.vectors import check_vectors

Features: TypeAlias = pd.DataFrame | np.ndarray
_MOST_CATEGORIES = 100


@dataclass(frozen=True)
class Records:
    """The paper's triplets (x, t, s). `labels` is keyed by role: "private", "public" or "groups"."""

    features: Features
    labels: dict[str, np.ndarray]

    @classmethod
    def of(cls, data: Any, names: Mapping[str, str], source: str) -> Self:
        """`names` gives each role's column or array."""
        if not isinstance(data, pd.DataFrame | Mapping):
            raise DripError(
                f"{source} must hold its labels: give a DataFrame, a loaded .npz, "
                f'or a dict such as {{"{EMBEDDING}": vectors, "{names["private"]}": labels}}.'
            )
        found = {role: find_column(name, list(data), source) for role, name in names.items()}
        if isinstance(data, pd.DataFrame):
            features = data.drop(columns=list(found.values()))
        else:
            features = check_vectors(data[find_column(EMBEDDING, list(data), source)], source)
        if 0 in features.shape:
            raise DripError(
                f"{source} has no rows, or nothing but its labels. Give the records too."
            )
        labels = {role: np.asarray(data[name], dtype=object) for role, name in found.items()}
        for role, values in labels.items():
            if values.shape != (len(features),):
                raise DripError(
                    f'"{names[role]}" in {source} must have one value for each of {len(features):,} rows.'
                )
        return cls(features, labels)

    def __len__(self) -> int:
        return len(self.features)


def digest(*parts: Features) -> str:
    """SHA-256 of values and their order. It depends neither on an index nor on the width of a number's type."""
    result = hashlib.sha256()
    for part in parts:
        result.update(repr(part.shape).encode())
        if isinstance(part, np.ndarray) and part.dtype.kind == "f":
            result.update(np.ascontiguousarray(part, "<f8").data)
        else:
            result.update(
                pd.DataFrame(part)
                .to_csv(index=False, lineterminator="\n")
                .encode("utf-8", "replace")
            )
    return result.hexdigest()


class Encoder:
    """Turn records into numbers, in the way learned from the training set. Vectors stay as they are."""

    def __init__(self, train: Features) -> None:
        self.width, self.blank = (
            train.shape[1],
            train.iloc[:0] if isinstance(train, pd.DataFrame) else None,
        )
        if self.blank is not None:
            numeric = np.array([kind.kind in "iufM" for kind in self.blank.dtypes])
            numbers = make_pipeline(
                SimpleImputer(add_indicator=True, keep_empty_features=True), StandardScaler()
            )
            text = OneHotEncoder(
                handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False
            )
            parts = [
                ("numbers", numbers, np.flatnonzero(numeric)),
                ("text", text, np.flatnonzero(~numeric)),
            ]
            self.columns = ColumnTransformer(parts).fit(self._cells(train))

    def arrange(self, features: Any, source: str) -> Features:
        """In the training set's layout. A column that a release lacks is blank, and one that it adds is unread."""
        if self.blank is None:
            return check_vectors(features, source, width=self.width)
        if not isinstance(features, pd.DataFrame):
            if np.ndim(features) != 2 or np.shape(features)[1] != self.width:
                raise DripError(
                    f"{source} must be a DataFrame, or an array of {self.width} columns."
                )
            return pd.DataFrame(features, columns=self.blank.columns).infer_objects()
        found = {name: match_column(name, features.columns) for name in self.blank.columns}
        if all(column is None for column in found.values()):
            raise DripError(f"{source} has none of the training set's columns. Keep their names.")
        columns = {
            name: np.nan if column is None else features[column].array
            for name, column in found.items()
        }
        return pd.DataFrame(columns, index=range(len(features)))

    def numbers(self, features: Features) -> np.ndarray:
        return (
            features.astype(np.float64)
            if self.blank is None
            else self.columns.transform(self._cells(features))
        )

    def _cells(self, frame: pd.DataFrame) -> pd.DataFrame:
        assert self.blank is not None
        cells = {}
        for position, (name, kind) in enumerate(self.blank.dtypes.items()):
            column = frame[name]
            try:
                if kind.kind == "M":
                    column = (
                        pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
                    ).dt.total_seconds()
                if kind.kind in "iufM":
                    numbers = pd.to_numeric(column).to_numpy("float64", na_value=np.nan)
                    cells[position] = np.where(np.isfinite(numbers), numbers, np.nan)
                else:
                    cells[position] = np.array(
                        ["" if pd.isna(cell) else fold(cell) for cell in column], dtype=object
                    )
            except (TypeError, ValueError) as error:
                raise DripError(
                    f'"{name}" holds numbers or dates in the training set, but text here.'
                ) from error
        return pd.DataFrame(cells)
