"""The one place that imports TensorFlow and Keras, and that knows their global settings."""

import os
import re
import secrets
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from drip_tf.errors import DripError

_START_UP_NOISE = re.compile(
    rb"^([IWE]\d{4} |\d{4}-\d\d-\d\d .*: [IWE] |WARNING: All log messages|To enable the foll)"
)


@contextmanager
def _without_start_up_noise() -> Iterator[None]:
    """TensorFlow's C++ logs before it reads its own log level, so filter the file descriptor."""
    if os.environ["TF_CPP_MIN_LOG_LEVEL"] != "3" or sys.__stderr__ is None:
        yield
        return
    sys.stderr.flush()
    original = os.dup(2)
    with tempfile.TemporaryFile() as captured:
        os.dup2(captured.fileno(), 2)
        try:
            yield
        finally:
            sys.stderr.flush()
            os.dup2(original, 2)
            os.close(original)
            captured.seek(0)
            news = [line for line in captured if not _START_UP_NOISE.match(line)]
            os.write(2, b"".join(news))


def _require_tensorflow(backend: str) -> None:
    if backend != "tensorflow":
        raise DripError(
            f'Keras is set to run on "{backend}", but DRIP needs TensorFlow. '
            "Set the environment variable KERAS_BACKEND=tensorflow, and start again."
        )


def has_gpu() -> bool:
    return bool(tf.config.get_visible_devices("GPU"))


def _prepare_gpu() -> None:
    """Compute in true float32, and give the same result from the same seed, as a processor does."""
    tf.config.experimental.enable_tensor_float_32_execution(False)
    if "TF_DETERMINISTIC_OPS" in os.environ:  # the user's own choice
        return
    # Determinism makes random operations without a seed fail, such as the shuffling in `fit`.
    global_seed, _ = tf.compat.v1.get_seed(None)
    if global_seed is None:
        tf.random.set_seed(secrets.randbits(31))
    tf.config.experimental.enable_op_determinism()


@cache
def supports_xla() -> bool:
    """Whether to pass `jit_compile=True`.

    Keras rules it out on Apple's GPUs and under determinism, and some builds lack the compiler.
    """
    model = keras.Model()
    with warnings.catch_warnings(action="ignore"):
        model.jit_compile = True  # Keras sets it back, with a warning, where it cannot be had
    if not model.jit_compile:
        return False
    try:
        tf.function(tf.negative, jit_compile=True, autograph=False)(tf.constant(1.0))
    except tf.errors.OpError:
        return False
    return True


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Otherwise TensorFlow takes all of a GPU's memory, however small the model.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# Some builds leave it off on AMD processors, where convolutions and bfloat16 need it.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
if "keras" not in sys.modules:
    # The variable overrules keras.json. Keras itself would die on a backend that is not installed.
    os.environ["KERAS_BACKEND"] = os.environ.get("KERAS_BACKEND") or "tensorflow"
    _require_tensorflow(os.environ["KERAS_BACKEND"])

with _without_start_up_noise():
    import keras
    import tensorflow as tf

    if has_gpu():
        _prepare_gpu()

_require_tensorflow(keras.backend.backend())

# Every new game is traced once, which TensorFlow takes for a mistake after the fifth.
tf.get_logger().addFilter(
    lambda record: "triggered tf.function retracing" not in record.getMessage()
)

# The policy comes first: when it is first read, Keras derives it from floatx.
_KERAS_DEFAULTS = {
    "dtype_policy": "float32",
    "floatx": "float32",
    "image_data_format": "channels_last",
    "epsilon": 1e-7,
    "max_epochs": None,
    "max_steps_per_epoch": None,
}


@contextmanager
def keras_defaults() -> Iterator[None]:
    """Set the user's global Keras settings aside, for a block or, as a decorator, a function.

    Layers, inputs, optimizers and metrics read these settings when they are made, and `fit` when it
    runs. So whatever builds or trains a network of DRIP's own does so in here.
    """
    with ExitStack() as restore:
        for name, default in _KERAS_DEFAULTS.items():
            read = getattr(keras.config, name)
            write = getattr(keras.config, f"set_{name}")
            restore.callback(write, read())
            write(default)
        yield
