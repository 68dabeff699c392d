"""The one place that imports TensorFlow and Keras: quietly, and with defaults that the user's settings override."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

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
            os.write(2, b"".join(line for line in captured if not _START_UP_NOISE.match(line)))


os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Some builds leave it off on AMD processors, where convolutions and bfloat16 need it.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
os.environ.setdefault("KERAS_BACKEND", "tensorflow")

with _without_start_up_noise():
    import keras
    import tensorflow as tf

# Every new game is traced once, which TensorFlow takes for a mistake after the fifth.
tf.get_logger().addFilter(
    lambda record: "triggered tf.function retracing" not in record.getMessage()
)

if keras.backend.backend() != "tensorflow":
    raise DripError(
        f"Keras runs on {keras.backend.backend()}, but DRIP needs TensorFlow. Set KERAS_BACKEND=tensorflow."
    )
