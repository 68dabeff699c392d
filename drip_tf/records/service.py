"""A user's fitted model, as a function from a DataFrame to an array of scores."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.errors import DripError
from drip_tf.names import find_column, listing
from drip_tf.records.features import as_levels, pair_columns


class Legacy:
    """Wraps anything with `predict_proba` or `predict`, and tries it on the raw rows of `frame`.

    `columns` are those of `frame` that it reads, in its order. `classes` names its scores, or is None if they are
    numbers. A model that does not name its columns gets all but the public ones, and but the private ones if it can.
    """

    def __init__(
        self,
        model: Any,
        frame: pd.DataFrame,
        *,
        private: Iterable[Hashable] = (),
        public: Iterable[Hashable] = (),
    ) -> None:
        if not (hasattr(model, "predict_proba") or hasattr(model, "predict")):
            raise DripError(
                f"legacy must be a fitted model with predict_proba or predict, not {type(model).__name__}."
            )
        self.model = model
        self.classes: tuple[str, ...] | None = None
        self._names = getattr(model, "feature_names_in_", None)
        self._width = getattr(model, "n_features_in_", None)
        failures = []
        for columns in self._candidates(frame, set(private), set(public)):
            self.columns = columns
            try:
                self._find_classes(frame)
                self.scores(frame.iloc[:100])
                return
            except DripError as error:
                failures.append(error)
        raise failures[0]

    def _candidates(
        self, frame: pd.DataFrame, private: set[Hashable], public: set[Hashable]
    ) -> list[list[Hashable]]:
        if self._names is not None:
            found = pair_columns(self._names, frame.columns)
            source = "the data, though the legacy model reads it"
            return [
                [
                    found[n] if n in found else find_column(n, frame.columns, source)
                    for n in self._names
                ]
            ]
        options = [
            [name for name in frame if name not in out] for out in (private | public, public)
        ]
        fitting = [columns for columns in options if self._width in (None, len(columns))]
        if not fitting:
            raise DripError(
                f"the legacy model reads {self._width} columns, but the data has {len(options[0])} besides the private "
                "and public ones. Fit it on a DataFrame, so that it knows their names."
            )
        return fitting

    def _find_classes(self, frame: pd.DataFrame) -> None:
        labels = getattr(self.model, "classes_", None)
        if hasattr(self.model, "predict_proba"):
            labels = (
                range(max(self._call(frame.iloc[:2]).shape[1], 2)) if labels is None else labels
            )
        elif labels is None and self._call(frame.iloc[:100]).dtype.kind not in "fiu":
            labels = pd.unique(self._call(frame).ravel())
        if labels is not None:
            codes, names = as_levels(pd.Series(list(labels)))
            self.classes = tuple(names[codes])

    def _call(self, frame: pd.DataFrame) -> np.ndarray:
        found = pair_columns(self.columns, frame.columns)
        if missing := [name for name in self.columns if name not in found]:
            raise DripError(f"the legacy model reads {listing(missing)}, which these rows lack.")
        rows: Any = frame[[found[name] for name in self.columns]]
        rows = rows.set_axis(self.columns if self._names is None else list(self._names), axis=1)
        if self._names is None and (
            self._width is not None or not isinstance(self.columns[0], str)
        ):
            rows = rows.to_numpy()
        try:
            output = np.asarray(
                (getattr(self.model, "predict_proba", None) or self.model.predict)(rows)
            )
            return output.reshape(len(frame), -1)
        except Exception as error:
            raise DripError(
                f"the legacy model failed on the columns {listing(self.columns)}: {type(error).__name__}: {error}. "
                "It must be fitted, and take the rows as they are: put any encoding into a Pipeline with it."
            ) from error

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        """(rows, classes) probabilities, which are 0 or 1 if it only names a class, or (rows, outputs) numbers."""
        output = self._call(frame)
        if self.classes is not None and not hasattr(self.model, "predict_proba"):
            codes, names = as_levels(pd.Series(output[:, 0]))
            output = np.append(names, "")[codes][:, None] == np.array(self.classes, dtype=object)
        elif self.classes is not None and output.shape[1] == 1:
            output = np.hstack([1 - output, output])
        if output.dtype.kind not in "fiub" or not np.isfinite(output).all():
            raise DripError(
                "the legacy model gave scores that are not numbers. Check how it treats missing values."
            )
        return output.astype(np.float64)
