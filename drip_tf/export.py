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
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

import drip_tf
from drip_tf.errors import DripError
from drip_tf.io.atomic import PathLike, atomic_file, check_output
from drip_tf.sanitizers.base import Sanitizer, graph_of

__all__ = ["export"]

FORMAT_VERSION = 1
_OPSET = 17
_Runner = Callable[[dict[str, np.ndarray]], np.ndarray]


def export(sanitizer: Sanitizer, path: PathLike, *, format: str) -> Path:
    """Write the model to `path`, as "onnx" or "litert", and its encoding to `path` + ".json", which is returned.

    The model takes `raw` and `noise`, for any number of records, and gives `sanitized`. It is run and compared
    with Keras before anything is written.
    """
    if format not in _CONVERTERS:
        raise DripError(f'the format must be "onnx" or "litert", not {format!r}.')
    if not isinstance(sanitizer, Sanitizer):
        raise DripError(
            f"export takes a fitted sanitizer, not a {type(sanitizer).__name__}. Use drip_tf.load first."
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
    # Both are written in full before either takes its place.
    with atomic_file(path) as model_file, atomic_file(beside) as description_file:
        model_file.write_bytes(content)
        description_file.write_text(
            json.dumps(description, indent=2, allow_nan=False) + "\n", encoding="utf-8"
        )
    return beside


def description_path(path: PathLike) -> Path:
    return Path(f"{Path(path)}.json")


def _as_function(model: Any) -> tuple[Any, list[Any]]:
    from drip_tf.backend import keras, tf

    tensors = {tensor.name: tensor for tensor in model.inputs}
    specs = [
        tf.TensorSpec((None, *tensors[name].shape[1:]), tensors[name].dtype, name)
        for name in ("raw", "noise")
    ]

    @tf.function(input_signature=specs, autograph=False)
    def sanitize(raw: Any, noise: Any) -> dict[str, Any]:
        given = {"raw": raw, "noise": noise}
        output = model(
            keras.tree.map_structure(lambda tensor: given[tensor.name], model.input), training=False
        )
        return {"sanitized": output["sanitized"] if isinstance(output, dict) else output}

    return sanitize, specs


def _to_onnx(function: Any, specs: list[Any]) -> tuple[bytes, _Runner]:
    tf2onnx, onnxruntime = _extra("tf2onnx"), _extra("onnxruntime")
    with _converting("ONNX"):
        proto, _ = tf2onnx.convert.from_function(function, input_signature=specs, opset=_OPSET)
        for tensor in (*proto.graph.input, *proto.graph.output):
            tensor.type.tensor_type.shape.dim[0].dim_param = "records"
        content = proto.SerializeToString()
        session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    return content, lambda inputs: session.run(["sanitized"], inputs)[0]


def _to_litert(function: Any, specs: list[Any]) -> tuple[bytes, _Runner]:
    from drip_tf.backend import tf

    runtime = _extra("ai_edge_litert.interpreter")
    with _converting("LiteRT's built-in operators"):
        # The inputs keep their names only if an object owns the function and its weights.
        owner, concrete = tf.Module(), function.get_concrete_function()
        owner.function, owner.weights = function, list(concrete.variables)
        converter = tf.lite.TFLiteConverter.from_concrete_functions([concrete], owner)
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        content = converter.convert()
        plain = runtime.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        run = runtime.Interpreter(
            model_content=content, experimental_op_resolver_type=plain
        ).get_signature_runner()
    return content, lambda inputs: run(**inputs)["sanitized"]


_CONVERTERS = {"onnx": _to_onnx, "litert": _to_litert}


def _compare(function: Any, run: _Runner, specs: list[Any]) -> np.ndarray:
    """A converter's silent fault would be a silent leak. A few values may differ: a near tie can fall either way."""
    generator = np.random.default_rng(0)
    for records in (1, 16):
        inputs = {
            s.name: generator.uniform(0.01, 0.99, (records, *s.shape[1:])).astype(s.dtype.name)
            for s in specs
        }
        with _converting("a form that its runtime can run"):
            found = run(inputs)
        expected = function(**inputs)["sanitized"].numpy()
        if found.shape != expected.shape:
            break
    if (
        found.shape != expected.shape
        or np.isclose(found, expected, rtol=1e-3, atol=1e-3).mean() < 0.97
    ):
        raise DripError(
            "the converted model's output differs from the sanitizer's, so it was not written. Try the other format."
        )
    return found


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
        cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
        raise DripError(
            f"this model cannot be converted to {target}: {cause}. Try the other format."
        ) from error


@contextmanager
def _quietly() -> Iterator[None]:
    """The converters log each of their passes and deprecations."""
    loggers = {
        logging.getLogger(name): logging.getLogger(name).level
        for name in ("absl", "tensorflow", "tf2onnx")
    }
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            for logger in loggers:
                logger.setLevel(logging.CRITICAL)
            yield
    finally:
        for logger, level in loggers.items():
            logger.setLevel(level)
