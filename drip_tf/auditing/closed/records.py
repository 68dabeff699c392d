"""The data of a closed environment, a table or arrays by name, as algorithms read it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from drip_tf.data.vectors import check_vectors
from drip_tf.errors import DripError
from drip_tf.io.vectors.base import EMBEDDING
from drip_tf.names import find_column, fold, match_column

Features: TypeAlias = pd.DataFrame | np.ndarray

_MOST_CATEGORIES = 100  # of one column that get an indicator; the rarer ones share one
_NUMERIC_KINDS = "iufM"  # NumPy's letters for integers, floats and dates


@dataclass(frozen=True)
class Records:
    """The paper's triplets (x, t, s). `labels` are by role: "private", "public" or "groups"."""

    features: Features
    labels: dict[str, np.ndarray]

    @classmethod
    def of(cls, data: object, names: Mapping[str, str], source: str) -> Self:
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
            vectors = data[find_column(EMBEDDING, list(data), source)]
            features = check_vectors(vectors, source)
        if 0 in features.shape:
            raise DripError(
                f"{source} has no rows, or nothing but its labels. Give the records too."
            )
        labels = {role: np.asarray(data[name], dtype=object) for role, name in found.items()}
        for role, values in labels.items():
            if values.shape != (len(features),):
                raise DripError(
                    f'"{names[role]}" in {source} must have one value '
                    f"for each of {len(features):,} rows."
                )
        return cls(features, labels)

    def __len__(self) -> int:
        return len(self.features)

    def sha256(self) -> str:
        return digest(self.features, *self.labels.values())


def digest(*parts: Features) -> str:
    """SHA-256 of values and their order, whatever the index or the width of a number's type."""
    result = hashlib.sha256()
    for part in parts:
        result.update(repr(part.shape).encode())
        if isinstance(part, np.ndarray) and part.dtype.kind == "f":
            result.update(np.ascontiguousarray(part, "<f8").data)
        else:
            text = pd.DataFrame(part).to_csv(index=False, lineterminator="\n")
            result.update(text.encode("utf-8", "replace"))
    return result.hexdigest()


@dataclass(frozen=True)
class LaidOut:
    """Records in the training set's layout, and the same as numbers."""

    features: Features
    numbers: np.ndarray

    def read_by(self, estimator: BaseEstimator) -> Features:
        """A pipeline that opens with a `ColumnTransformer` does its own encoding."""
        inside_search = getattr(estimator, "estimator", estimator)
        steps = getattr(inside_search, "steps", None)
        if steps is None:
            return self.numbers
        _, first_step = steps[0]
        return self.features if isinstance(first_step, ColumnTransformer) else self.numbers

    def row_hashes(self) -> np.ndarray:
        return np.array([hash(row.tobytes()) for row in self.numbers])


class Encoder:
    """Turns records into numbers, as learned from the training set. Vectors stay as they are.

    Stored pickles hold its attributes, so their names must stay.
    """

    def __init__(self, train: Features) -> None:
        self.width = train.shape[1]
        self.blank: pd.DataFrame | None = None  # a table's columns and types, without rows
        if isinstance(train, pd.DataFrame):
            self.blank = train.iloc[:0]
            self.columns = _column_encoder(self.blank).fit(_plain_cells(train, self.blank))

    def view(self, features: Features, source: str) -> LaidOut:
        """`source` names the records in an error."""
        if self.blank is None:
            vectors = check_vectors(features, source, width=self.width)
            return LaidOut(vectors, vectors.astype(np.float64))
        table = _arranged(features, self.blank.columns, source)
        return LaidOut(table, self.columns.transform(_plain_cells(table, self.blank)))


def _column_encoder(blank: pd.DataFrame) -> ColumnTransformer:
    is_numeric = np.array([dtype.kind in _NUMERIC_KINDS for dtype in blank.dtypes])
    imputer = SimpleImputer(add_indicator=True, keep_empty_features=True)
    numbers = make_pipeline(imputer, StandardScaler())
    text = OneHotEncoder(
        handle_unknown="ignore", max_categories=_MOST_CATEGORIES, sparse_output=False
    )
    return ColumnTransformer(
        [
            ("numbers", numbers, np.flatnonzero(is_numeric)),
            ("text", text, np.flatnonzero(~is_numeric)),
        ]
    )


def _arranged(features: Features, names: pd.Index, source: str) -> pd.DataFrame:
    """With the columns `names`. One that a release lacks is blank, and one it adds is unread."""
    if not isinstance(features, pd.DataFrame):
        if np.ndim(features) != 2 or np.shape(features)[1] != len(names):
            raise DripError(f"{source} must be a DataFrame, or an array of {len(names)} columns.")
        return pd.DataFrame(features, columns=names).infer_objects()

    found = {name: match_column(name, features.columns) for name in names}
    if all(header is None for header in found.values()):
        raise DripError(f"{source} has none of the training set's columns. Keep their names.")
    columns = {}
    for name, header in found.items():
        columns[name] = np.nan if header is None else features[header].array
    return pd.DataFrame(columns, index=range(len(features)))


def _plain_cells(frame: pd.DataFrame, blank: pd.DataFrame) -> pd.DataFrame:
    """Floats or folded text, by the types of `blank`, under the columns' positions."""
    cells = {}
    for position, (name, dtype) in enumerate(blank.dtypes.items()):
        try:
            if dtype.kind in _NUMERIC_KINDS:
                cells[position] = _as_floats(frame[name], is_date=dtype.kind == "M")
            else:
                cells[position] = _as_folded_text(frame[name])
        except (TypeError, ValueError) as error:
            raise DripError(
                f'"{name}" holds numbers or dates in the training set, but text here.'
            ) from error
    return pd.DataFrame(cells)


def _as_floats(column: pd.Series, *, is_date: bool) -> np.ndarray:
    if is_date:
        since_1970 = pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")
        column = since_1970.dt.total_seconds()
    numbers = pd.to_numeric(column).to_numpy("float64", na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _as_folded_text(column: pd.Series) -> np.ndarray:
    texts = ["" if pd.isna(cell) else fold(cell) for cell in column]
    return np.array(texts, dtype=object)
