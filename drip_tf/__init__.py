"""DRIP: rewrite data so that a service's model still works, but a secret cannot be inferred."""

import os
from typing import TYPE_CHECKING

from drip_tf.errors import DripError, DripWarning, LeakError
from drip_tf.lazy import lazy_exports
from drip_tf.migrations import forward_former_names

if TYPE_CHECKING:
    from drip_tf.auditing.closed.environment import ClosedEnvironment
    from drip_tf.auditing.dispatch import audit
    from drip_tf.auditing.report.views import AuditReport
    from drip_tf.game import Game
    from drip_tf.sanitizers.image import ImageSanitizer
    from drip_tf.sanitizers.loading import load
    from drip_tf.sanitizers.table import TableSanitizer
    from drip_tf.sanitizers.vector import VectorSanitizer

__version__ = "0.2.0"

# ONNX Runtime and the Hugging Face client report usage unless these are set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

forward_former_names()

__all__ = [
    "AuditReport",
    "ClosedEnvironment",
    "DripError",
    "DripWarning",
    "Game",
    "ImageSanitizer",
    "LeakError",
    "TableSanitizer",
    "VectorSanitizer",
    "audit",
    "load",
]

__getattr__, __dir__ = lazy_exports(
    __name__,
    AuditReport="auditing.report.views",
    ClosedEnvironment="auditing.closed",
    Game="game",
    ImageSanitizer="sanitizers.image",
    TableSanitizer="sanitizers.table",
    VectorSanitizer="sanitizers.vector",
    audit="auditing.dispatch",
    load="sanitizers.loading",
)
