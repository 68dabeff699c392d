"""A service's model in an ONNX file."""

from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.data.service.models import Model, Shape, as_answer, scales_bytes
from drip_tf.errors import DripError

_TEXT = "tensor(string)"
_FLOATS = {"tensor(float)": "float32", "tensor(double)": "float64", "tensor(float16)": "float16"}
_PASSING = ("Cast", "Identity", "Transpose")  # operators that leave pixel values as they are


class OnnxModel(Model):
    """It takes one array, or has an input for each column of a table."""

    def __init__(self, path: Path, content: bytes | None = None) -> None:
        self.path = path
        try:
            import onnx
            import onnxruntime
        except ImportError as error:
            raise DripError(
                'an ONNX service needs onnx and onnxruntime, which are in the extra "export". '
                "Install it from the checkout: pip install '.[export]'"
            ) from error
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # a failure is reported once, as an error of ours
        try:
            # From a path, `onnx` also reads the weights that are in a file beside it.
            stored = (
                onnx.load(path, "protobuf") if content is None else onnx.load_from_string(content)
            )
            self._content = stored.SerializeToString()
            self._session = onnxruntime.InferenceSession(
                self._content, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:
            raise DripError(
                f"{path} is not an ONNX model that onnxruntime can run: {error}. "
                "Export the service's model again."
            ) from error
        self._read_inputs()
        self._read_graph(stored.graph)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.path, self._content)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Read a pickle of format 2."""
        OnnxModel.__init__(self, state["path"], state["_content"])

    def text_columns(self, rows: pd.DataFrame) -> list[Hashable]:
        parts = zip(self._inputs, self._parts(rows), strict=True)
        return [name for entry, part in parts if entry.type == _TEXT for name in part.columns]

    def answer(self, inputs: Any) -> pd.DataFrame:
        answers = []
        for outputs, count, wanted in self._runs(inputs):
            answers.append(_answer(outputs, count).iloc[:wanted])
        return pd.concat(answers, ignore_index=True)

    def labels(self, inputs: Any) -> np.ndarray | None:
        labels = []
        for outputs, count, wanted in self._runs(inputs):
            named = _label_outputs(outputs, count)
            if not named or not _score_outputs(outputs):
                return None
            labels.append(named[0].reshape(count, -1)[:wanted])
        return np.concatenate(labels)

    def _read_inputs(self) -> None:
        self._inputs = self._session.get_inputs()
        first = self._inputs[0]
        fixed = first.shape[0] if first.shape else None
        self._batch = fixed if isinstance(fixed, int) and fixed > 0 else None
        shapes = [_shape_of(entry) for entry in self._inputs]
        if all(shape in ((), (1,)) for shape in shapes):
            self.names = [entry.name for entry in self._inputs]
            self.shape = (len(self.names),)
        elif len(shapes) == 1:
            self.shape = shapes[0]
        else:
            inputs = ", ".join(f"{entry.name} {entry.shape}" for entry in self._inputs)
            raise DripError(
                f"{self.path} does not say which columns go to which of its inputs: {inputs}. "
                "Export it with an input for each column, named like the column."
            )

    def _read_graph(self, graph: Any) -> None:
        constants = dict(_constants(graph))
        lists = [values.ravel().tolist() for name, values in constants.items() if "class" in name]
        self.class_lists = [names for names in lists if len(set(names)) == len(names) > 1]
        texts = [values.ravel() for values in constants.values() if values.dtype == object]
        self.vocabulary = frozenset(np.concatenate([np.empty(0, object), *texts]))
        is_regressor = any(node.op_type.endswith("Regressor") for node in graph.node)
        outputs = [entry.name.lower() for entry in self._session.get_outputs()]
        if is_regressor or outputs[0] == "variable":
            self.form = "numbers"
        elif all("logit" in name for name in outputs):
            self.form = "margins"
        first = self._inputs[0]
        if first.type == "tensor(uint8)" or _rescales(graph, first.name, constants):
            self.white = 255

    def _parts(self, inputs: Any) -> list[Any]:
        """The cells for each input."""
        if len(self._inputs) == 1:
            return [inputs]
        return [inputs.iloc[:, [position]] for position in range(len(self._inputs))]

    def _runs(self, inputs: Any) -> Iterator[tuple[dict[str, Any], int, int]]:
        """The outputs of each run, its number of records, and how many of those are no padding."""
        parts = zip(self._inputs, self._parts(inputs), strict=True)
        arrays = {entry.name: _typed(part, entry) for entry, part in parts}
        names = [entry.name for entry in self._session.get_outputs()]
        total = len(inputs)
        size = self._batch or total
        for start in range(0, total, size):
            rows = np.arange(start, start + size).clip(max=total - 1)
            feed = {name: array[rows] for name, array in arrays.items()}
            outputs = dict(zip(names, self._session.run(None, feed), strict=True))
            yield outputs, size, min(size, total - start)


def _shape_of(entry: Any) -> Shape:
    return tuple(side if isinstance(side, int) and side > 0 else None for side in entry.shape[1:])


def _typed(cells: Any, entry: Any) -> np.ndarray:
    dtype = _FLOATS.get(entry.type, entry.type.removeprefix("tensor(").removesuffix(")"))
    if entry.type == _TEXT:
        values = np.asarray(cells, dtype=object)
    elif entry.type in _FLOATS:
        values = np.asarray(cells.astype(dtype))
    else:
        numbers = np.asarray(cells.astype("float64"))
        if not (numbers % 1 == 0).all():
            raise ValueError(f'its input "{entry.name}" takes whole numbers, without gaps')
        values = np.asarray(cells.astype(dtype))
    return values.ravel() if len(entry.shape) == 1 else values


def _score_outputs(outputs: dict[str, Any]) -> dict[str, Any]:
    return {
        name: output
        for name, output in outputs.items()
        if isinstance(output, list) or output.dtype.kind == "f"
    }


def _label_outputs(outputs: dict[str, Any], count: int) -> list[np.ndarray]:
    """skl2onnx can add an output that lists the classes, and so has no row for each record."""
    others = outputs.keys() - _score_outputs(outputs).keys() - {"class_labels"}
    return [outputs[name] for name in outputs if name in others and len(outputs[name]) == count]


def _answer(outputs: dict[str, Any], count: int) -> pd.DataFrame:
    scores = _score_outputs(outputs)
    if not scores:
        return as_answer(_label_outputs(outputs, count)[0], count)
    for name, output in scores.items():
        if isinstance(output, list) and isinstance(output[0], dict):  # by class, from a ZipMap
            return pd.DataFrame(output)
        # A classifier of several outputs lists the probabilities of each, or stacks them.
        if isinstance(output, list) or (name == "probabilities" and output.ndim == 3):
            scores[name] = np.hstack(list(output))
    return as_answer(scores, count)


def _constants(graph: Any) -> Iterator[tuple[str, np.ndarray]]:
    """The graph's texts, lists of classes and lone numbers, each under a name of its own."""
    from onnx import AttributeProto, TensorProto, numpy_helper

    tensors = [(tensor.name, tensor) for tensor in graph.initializer]
    for index, node in enumerate(graph.node):
        for attribute in node.attribute:
            name = f"{attribute.name} {index}"
            if attribute.type == AttributeProto.TENSOR:
                tensors.append(
                    (node.output[0] if node.op_type == "Constant" else name, attribute.t)
                )
            elif attribute.name.endswith("_strings"):
                yield name, np.array([text.decode() for text in attribute.strings], dtype=object)
            elif attribute.name.startswith("classlabels"):
                yield name, np.array(attribute.ints)
    for name, tensor in tensors:
        is_lone = np.prod(tensor.dims) == 1
        if is_lone or tensor.data_type == TensorProto.STRING or name.startswith("classes"):
            yield name, numpy_helper.to_array(tensor)


def _rescales(graph: Any, tensor: str, constants: dict[str, np.ndarray]) -> bool:
    """Whether the first thing done to this tensor is to scale it down from 0 to 255."""
    for node in graph.node:
        if tensor not in node.input:
            continue
        if node.op_type in _PASSING:
            tensor = node.output[0]
            continue
        factors = [constants[name] for name in node.input if name in constants]
        if node.op_type == "Div" and factors:
            return scales_bytes(1 / factors[0])
        return node.op_type == "Mul" and any(map(scales_bytes, factors))
    return False
