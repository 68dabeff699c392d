"""A Keras model f(raw, noise) as ONNX or LiteRT, run and compared with Keras."""

import importlib
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from drip_tf.errors import DripError
from drip_tf.export.runner.release import RunModel, started

if TYPE_CHECKING:
    from drip_tf.backend import keras, tf

_OPSET = 17
_TOLERANCE = 1e-3
_AGREEING = 0.97  # of the output's values. A few may differ, since a near tie can fall either way.
_LONGEST_CAUSE = 300  # characters of a converter's message

_Specs = list["tf.TensorSpec"]


class ConvertedModel(NamedTuple):
    content: bytes
    run: RunModel
    tensors: dict[str, Any]  # the shape and the type of each of its "inputs" and "outputs"


def convert(model: "keras.Model", format: str) -> ConvertedModel:
    function, specs = _as_function(model)
    with _quietly():
        content = CONVERTERS[format](function, specs)
        with _converting("a form that its runtime can run"):
            run = started(format, content)
        output = _compare(function, run, specs)
    tensors = {
        "inputs": {
            spec.name: {"shape": spec.shape.as_list(), "dtype": spec.dtype.name} for spec in specs
        },
        "outputs": {"sanitized": {"shape": [None, *output.shape[1:]], "dtype": output.dtype.name}},
    }
    return ConvertedModel(content, run, tensors)


def _as_function(model: "keras.Model") -> tuple[Any, _Specs]:
    """The model as a `tf.function`, which both converters take, and its inputs."""
    from drip_tf.backend import keras, tf

    tensors = {tensor.name: tensor for tensor in model.inputs}
    specs = [
        tf.TensorSpec((None, *tensors[name].shape[1:]), tensors[name].dtype, name)
        for name in ("raw", "noise")
    ]

    @tf.function(input_signature=specs, autograph=False)
    def sanitize(raw: tf.Tensor, noise: tf.Tensor) -> dict[str, tf.Tensor]:
        given = {"raw": raw, "noise": noise}
        inputs = keras.tree.map_structure(lambda tensor: given[tensor.name], model.input)
        output = model(inputs, training=False)
        return {"sanitized": output["sanitized"] if isinstance(output, dict) else output}

    return sanitize, specs


def _to_onnx(function: Any, specs: _Specs) -> bytes:
    tf2onnx = _extra("tf2onnx")
    _extra("onnxruntime")
    with _converting("ONNX"):
        proto, _ = tf2onnx.convert.from_function(function, input_signature=specs, opset=_OPSET)
        for tensor in (*proto.graph.input, *proto.graph.output):
            tensor.type.tensor_type.shape.dim[0].dim_param = "records"
        return proto.SerializeToString()


def _to_litert(function: Any, specs: _Specs) -> bytes:
    from drip_tf.backend import tf

    _extra("ai_edge_litert.interpreter")
    with _converting("LiteRT's built-in operators"):
        # The inputs keep their names only if an object owns the function and its weights.
        concrete = function.get_concrete_function()
        owner = tf.Module()
        owner.function = function
        owner.weights = list(concrete.variables)
        converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], owner)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        return converter.convert()


CONVERTERS = {"onnx": _to_onnx, "litert": _to_litert}


def _compare(function: Any, run: RunModel, specs: _Specs) -> np.ndarray:
    """Return the converted model's output. A converter's silent fault would be a silent leak."""
    generator = np.random.default_rng(0)

    def outputs(records: int) -> tuple[np.ndarray, np.ndarray]:
        inputs = {}
        for spec in specs:
            values = generator.uniform(0.01, 0.99, (records, *spec.shape[1:]))
            inputs[spec.name] = values.astype(spec.dtype.name)
        with _converting("a form that its runtime can run"):
            found = run(inputs)
        expected = function(**inputs)["sanitized"].numpy()
        if found.shape != expected.shape:
            raise _differs()
        return found, expected

    outputs(1)  # a converter may have fixed the number of records
    found, expected = outputs(16)
    if np.isclose(found, expected, rtol=_TOLERANCE, atol=_TOLERANCE).mean() < _AGREEING:
        raise _differs()
    return found


def _differs() -> DripError:
    return DripError(
        "the converted model's output differs from the sanitizer's, so it was not written. "
        "Try the other format."
    )


def _extra(module: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise DripError(
            f'this export needs {error.name or module}, which is in the extra "export". '
            "Install it from the checkout: pip install '.[export]'"
        ) from error


@contextmanager
def _converting(target: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        first_line, _, _ = str(error).strip().partition("\n")
        cause = first_line[:_LONGEST_CAUSE].rstrip(".")
        raise DripError(
            f"this model cannot be converted to {target}: {cause}. Try the other format."
        ) from error


@contextmanager
def _quietly() -> Iterator[None]:
    """The converters log each of their passes and deprecations."""
    loggers = [logging.getLogger(name) for name in ("absl", "tensorflow", "tf2onnx")]
    levels = {logger: logger.level for logger in loggers}
    try:
        for logger in loggers:
            logger.setLevel(logging.CRITICAL)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)
