"""A fitted sanitizer as f(raw, noise) in ONNX or LiteRT, to run where the raw data is."""

import hashlib
import importlib
import json
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.exceptions import NotFittedError

import drip_tf
from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike, atomic_file, check_output
from drip_tf.sanitizers.base import Sanitizer, graph_of

if TYPE_CHECKING:
    from drip_tf.backend import keras, tf

__all__ = ["export"]

FORMAT_VERSION = 1
_OPSET = 17
_TOLERANCE = 1e-3
_AGREEING = 0.97  # of the output's values. A few may differ, since a near tie can fall either way.
_LONGEST_CAUSE = 300  # characters of a converter's message

_Runner = Callable[[dict[str, np.ndarray]], np.ndarray]
_Specs = list["tf.TensorSpec"]


def export(sanitizer: Sanitizer, path: PathLike, *, format: str) -> Path:
    """Write the model to `path`, as "onnx" or "litert", and its encoding to `path` + ".json".

    The model takes `raw` and `noise`, for any number of records, and gives `sanitized`. It is run
    and compared with Keras before anything is written. Returns the path of the encoding.
    """
    if format not in _CONVERTERS:
        raise DripError(f'the format must be "onnx" or "litert", not {format!r}.')
    if not isinstance(sanitizer, Sanitizer):
        raise DripError(
            f"export takes a fitted sanitizer, not a {type(sanitizer).__name__}. "
            "Use drip_tf.load first."
        )
    path = check_output(path)
    beside = check_output(description_path(path))
    try:
        model, encoding = graph_of(sanitizer)
    except NotFittedError as error:
        raise DripError(
            "this sanitizer is not fitted, so there is nothing to export. Call fit first."
        ) from error
    function, specs = _as_function(model)
    with _quietly():
        content, run = _CONVERTERS[format](function, specs)
        output = _compare(function, run, specs)
    description = {
        "format_version": FORMAT_VERSION,
        "drip_version": drip_tf.__version__,
        "format": format,
        "sha256": hashlib.sha256(content).hexdigest(),
        "inputs": {
            spec.name: {"shape": spec.shape.as_list(), "dtype": spec.dtype.name} for spec in specs
        },
        "outputs": {"sanitized": {"shape": [None, *output.shape[1:]], "dtype": output.dtype.name}},
        "encoding": encoding,
    }
    text = json.dumps(description, indent=2, allow_nan=False) + "\n"
    # Both are written in full before either takes its place.
    with atomic_file(path) as model_file, atomic_file(beside) as description_file:
        model_file.write_bytes(content)
        description_file.write_text(text, encoding="utf-8")
    return beside


def description_path(path: PathLike) -> Path:
    return Path(f"{Path(path)}.json")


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


def _to_onnx(function: Any, specs: _Specs) -> tuple[bytes, _Runner]:
    tf2onnx = _extra("tf2onnx")
    onnxruntime = _extra("onnxruntime")
    with _converting("ONNX"):
        proto, _ = tf2onnx.convert.from_function(function, input_signature=specs, opset=_OPSET)
        for tensor in (*proto.graph.input, *proto.graph.output):
            tensor.type.tensor_type.shape.dim[0].dim_param = "records"
        content = proto.SerializeToString()
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    return content, lambda inputs: session.run(["sanitized"], inputs)[0]


def _to_litert(function: Any, specs: _Specs) -> tuple[bytes, _Runner]:
    from drip_tf.backend import tf

    runtime = _extra("ai_edge_litert.interpreter")
    with _converting("LiteRT's built-in operators"):
        # The inputs keep their names only if an object owns the function and its weights.
        concrete = function.get_concrete_function()
        owner = tf.Module()
        owner.function = function
        owner.weights = list(concrete.variables)
        converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], owner)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        content = converter.convert()
        plain = runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        interpreter = runtime.Interpreter(
            model_content=content, experimental_op_resolver_type=plain
        )
        run = interpreter.get_signature_runner()
    return content, lambda inputs: run(**inputs)["sanitized"]


_CONVERTERS = {"onnx": _to_onnx, "litert": _to_litert}


def _compare(function: Any, run: _Runner, specs: _Specs) -> np.ndarray:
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
