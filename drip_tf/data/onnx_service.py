"""A service's model in an ONNX file, as a function of a DataFrame."""

import os
import re
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.errors import DripError
from drip_tf.names import fold, pair_columns

_TYPES = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
    "tensor(bool)": np.bool_,
}


class OnnxService:
    """Has one input for each column, named like it, or one matrix of all the columns in order.

    Its answer is the output that holds floats: probabilities, or numbers. It has the attributes
    by which a scikit-learn model says what it reads.

    `columns` are those of the data. ONNX has no missing text, so a gap goes in as its column's
    entry in `markers`, such as "?", or else as empty text.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        columns: Iterable[Hashable] = (),
        markers: Mapping[Hashable, str] | None = None,
    ) -> None:
        self.path = Path(path)
        self._markers = dict(markers or {})
        try:
            self._content = self.path.read_bytes()
        except OSError as error:
            raise DripError(f"cannot read {path}: {error.strerror}. Check the path.") from error
        self._open()
        first, *others = self._session.get_inputs()
        width = first.shape[-1] if len(first.shape) == 2 else 1
        self._one_matrix = not others and width != 1
        if not self._one_matrix:
            inputs = [entry.name for entry in (first, *others)]
            self.feature_names_in_ = _columns_for(inputs, list(columns))
        elif isinstance(width, int):
            self.n_features_in_ = width

    def _open(self) -> None:
        try:
            import onnxruntime
        except ImportError as error:
            raise DripError(
                'an ONNX service needs onnxruntime, which is in the extra "export". '
                "Install it from the checkout: pip install '.[export]'"
            ) from error
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # a failure is reported once, as an error of ours
        try:
            self._session = onnxruntime.InferenceSession(
                self._content, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:
            raise DripError(
                f"{self.path} is not an ONNX model that onnxruntime can run: {error}. "
                "Export the service's model to ONNX as one file."
            ) from error

    def __call__(self, rows: pd.DataFrame | np.ndarray) -> pd.DataFrame | np.ndarray:
        rows = pd.DataFrame(rows)
        feed = {}
        for position, entry in enumerate(self._session.get_inputs()):
            cells = rows if self._one_matrix else rows[[self.feature_names_in_[position]]]
            values = self._typed(cells, entry.type)
            feed[entry.name] = values if len(entry.shape) == 2 else values.ravel()
        outputs = self._session.run(None, feed)
        for output in outputs:
            if isinstance(output, list):  # each row's probabilities by class
                return pd.DataFrame(output)
        floats = [output for output in outputs if output.dtype.kind == "f"]
        return (floats or outputs)[0]

    def _typed(self, cells: pd.DataFrame, onnx_type: str) -> np.ndarray:
        if onnx_type != "tensor(string)":
            return cells.astype(_TYPES.get(onnx_type, np.float32)).to_numpy()
        markers = {name: self._markers.get(name, "") for name in cells.columns}
        return cells.astype(object).fillna(markers).astype(str).to_numpy(dtype=object)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open()


def _columns_for(inputs: list[str], columns: list[Hashable]) -> list[Hashable]:
    """The column that each input reads, or its own name if there is none.

    Exporters make identifiers of names, so that `hours-per-week` becomes `hours_per_week`.
    """
    spelled_alike = pair_columns(inputs, columns)
    respelled: dict[Hashable, list[Hashable]] = {}
    for column in columns:
        if column not in spelled_alike.values():
            respelled.setdefault(_as_identifier(column), []).append(column)
    found = []
    for name in inputs:
        candidates = respelled.get(_as_identifier(name), [])
        only = candidates[0] if len(candidates) == 1 else name
        found.append(spelled_alike.get(name, only))
    return found


def _as_identifier(name: Hashable) -> str:
    return re.sub(r"\W", "_", fold(name)).strip("_")
