"""The number format that image networks train in. Weights, losses and releases stay float32."""

import os
from functools import cache
from pathlib import Path

from drip_tf.backend import tf
from drip_tf.errors import DripError

_POLICIES = ("float32", "mixed_bfloat16")


def training_policy() -> str:
    """Mixed bfloat16 on a processor that has it, where it doubles the speed, and else float32.

    `DRIP_PRECISION` overrides this. Keras's global policy does not.
    """
    chosen = os.environ.get("DRIP_PRECISION")
    if not chosen:
        return "mixed_bfloat16" if _bfloat16_is_faster() else "float32"
    if chosen not in _POLICIES:
        raise DripError(
            f'DRIP_PRECISION is "{chosen}". Set it to {" or ".join(_POLICIES)}, or unset it.'
        )
    return chosen


def _bfloat16_is_faster() -> bool:
    # Without oneDNN, TensorFlow emulates bfloat16 convolutions, far slower than float32.
    has_onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"
    on_cpu = not tf.config.list_physical_devices("GPU")
    return has_onednn and on_cpu and _native_bfloat16()


@cache
def _native_bfloat16() -> bool:
    try:
        cpu_info = Path("/proc/cpuinfo").read_text(encoding="utf-8")
    except OSError:
        return False
    return "avx512_bf16" in cpu_info.split()
