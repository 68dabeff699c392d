"""A service's model in an ONNX file, as a function of a DataFrame."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.errors import DripError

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
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        try:
            self._content = self.path.read_bytes()
        except OSError as error:
            raise DripError(f"cannot read {path}: {error.strerror}. Check the path.") from error
        self._open()
        first, *others = self._session.get_inputs()
        width = first.shape[-1] if len(first.shape) == 2 else 1
        self._one_matrix = not others and width != 1
        if not self._one_matrix:
            self.feature_names_in_ = [entry.name for entry in (first, *others)]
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
        for entry in self._session.get_inputs():
            cells = rows if self._one_matrix else rows[[entry.name]]
            values = _typed(cells, entry.type)
            feed[entry.name] = values if len(entry.shape) == 2 else values.ravel()
        outputs = self._session.run(None, feed)
        for output in outputs:
            if isinstance(output, list):  # each row's probabilities by class
                return pd.DataFrame(output)
        floats = [output for output in outputs if output.dtype.kind == "f"]
        return (floats or outputs)[0]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._open()


def _typed(cells: pd.DataFrame, onnx_type: str) -> np.ndarray:
    if onnx_type == "tensor(string)":
        return cells.astype(object).where(cells.notna(), "").astype(str).to_numpy(dtype=object)
    return cells.astype(_TYPES.get(onnx_type, np.float32)).to_numpy()
