"""A service's model, as a function from a DataFrame to an array of scores."""

import os
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.data.columns.cells import as_levels
from drip_tf.data.onnx_service import OnnxService
from drip_tf.errors import DripError
from drip_tf.names import find_column, listing, pair_columns

_TRIAL_ROWS = 100


class Legacy:
    """Wraps a fitted model, an ONNX file or a function, and tries it on the rows of `frame`.

    `columns` are those of `frame` that it reads, in its order. A model that does not name them
    gets all but the public ones, and but the private ones if it can do without. `classes` names
    its scores, or is None if they are numbers.
    """

    def __init__(
        self,
        model: Any,
        frame: pd.DataFrame,
        *,
        private: Iterable[Hashable] = (),
        public: Iterable[Hashable] = (),
    ) -> None:
        if isinstance(model, str | os.PathLike) and str(model).lower().endswith(".onnx"):
            model = OnnxService(model, frame.columns)
        self.model = model
        self._answer = getattr(model, "predict_proba", None) or getattr(model, "predict", model)
        if not callable(self._answer):
            raise DripError(
                "legacy must be a fitted model with predict_proba or predict, a function of a "
                f"DataFrame, or an .onnx file, not {type(model).__name__}."
            )
        self.classes: tuple[str, ...] | None = None
        self._gives_names = False  # whether it answers with a class, and not with scores
        self._names = getattr(model, "feature_names_in_", None)
        self._width = getattr(model, "n_features_in_", None)
        failures = []
        for columns in self._candidates(frame, set(private), set(public)):
            self.columns = columns
            try:
                self._find_classes(frame)
                self.scores(frame.iloc[:_TRIAL_ROWS])
            except DripError as error:
                failures.append(error)
            else:
                return
        raise failures[0]

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        """(rows, outputs) numbers, or (rows, classes) probabilities: 0 or 1 if it names a class."""
        output = np.asarray(self._call(frame))
        if self._gives_names:
            codes, names = as_levels(pd.Series(output[:, 0]))
            named = np.append(names, "")[codes]
            output = named[:, None] == np.array(self.classes, dtype=object)
        elif self.classes is not None and output.shape[1] == 1:
            output = np.hstack([1 - output, output])
        if output.dtype.kind not in "fiub" or not np.isfinite(output).all():
            raise DripError(
                "the legacy model gave scores that are not numbers. "
                "Check how it treats missing values."
            )
        return output.astype(np.float64)

    def _candidates(
        self, frame: pd.DataFrame, private: set[Hashable], public: set[Hashable]
    ) -> list[list[Hashable]]:
        """The lists of columns to try the model on."""
        if self._names is not None:
            source = "the data, though the legacy model reads it"
            found = pair_columns(self._names, frame.columns)
            for name in self._names:
                if name not in found:
                    find_column(name, frame.columns, source)
            return [list(found.values())]
        with_secrets = [name for name in frame.columns if name not in public]
        without = [name for name in with_secrets if name not in private]
        fitting = [names for names in (without, with_secrets) if self._width in (None, len(names))]
        if not fitting:
            raise DripError(
                f"the legacy model reads {self._width} columns, but the data has {len(without)} "
                "besides the private and public ones. "
                "Fit it on a DataFrame, so that it knows their names."
            )
        return fitting

    def _find_classes(self, frame: pd.DataFrame) -> None:
        labels = getattr(self.model, "classes_", None)
        trial = self._call(frame.iloc[:_TRIAL_ROWS])
        output = np.asarray(trial)
        if hasattr(self.model, "predict_proba"):
            if labels is None:
                labels = range(max(output.shape[1], 2))
        elif labels is not None:
            self._gives_names = True
        elif output.dtype.kind not in "fiu":
            self._gives_names = True
            labels = sorted(pd.unique(np.ravel(self._call(frame))), key=str)
        elif _are_probabilities(output):
            labels = trial.columns
        if labels is not None:
            codes, names = as_levels(pd.Series(list(labels)))
            self.classes = tuple(names[codes])

    def _call(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The model's own answer, with a row for each row."""
        found = pair_columns(self.columns, frame.columns)
        if missing := [name for name in self.columns if name not in found]:
            raise DripError(f"the legacy model reads {listing(missing)}, which these rows lack.")
        names = self.columns if self._names is None else list(self._names)
        rows: Any = frame[[found[name] for name in self.columns]].set_axis(names, axis=1)
        fitted_on_array = self._width is not None or not isinstance(self.columns[0], str)
        if self._names is None and fitted_on_array:
            rows = rows.to_numpy()
        try:
            output = self._answer(rows)
            if isinstance(output, pd.DataFrame) and len(output) == len(frame):
                return output
            return pd.DataFrame(np.asarray(output).reshape(len(frame), -1))
        except Exception as error:
            raise DripError(
                f"the legacy model failed on the columns {listing(self.columns)}: "
                f"{type(error).__name__}: {error}. It must be fitted, and take the rows as they "
                "are: put any encoding into a Pipeline with it."
            ) from error


def _are_probabilities(output: np.ndarray) -> bool:
    several = output.shape[1] > 1
    return bool(several and output.min() >= 0 and np.allclose(output.sum(axis=1), 1, atol=1e-3))
