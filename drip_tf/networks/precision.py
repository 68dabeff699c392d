"""The number format that image networks train in. Weights, losses and releases are always float32."""

import os
from functools import cache
from pathlib import Path

from drip_tf.backend import keras, tf
from drip_tf.errors import DripError

_POLICIES = ("float32", "mixed_bfloat16")


def training_policy() -> str:
    """Mixed bfloat16 on a processor that multiplies it natively, where it doubles the speed, and else float32.

    `DRIP_PRECISION` overrides this, as does a global Keras policy of mixed bfloat16.
    """
    chosen = os.environ.get("DRIP_PRECISION")
    if chosen:
        if chosen not in _POLICIES:
            raise DripError(
                f'DRIP_PRECISION is "{chosen}". Set it to {" or ".join(_POLICIES)}, or unset it.'
            )
        return chosen
    if keras.config.dtype_policy().name == "mixed_bfloat16":
        return "mixed_bfloat16"
    # Without oneDNN, TensorFlow emulates bfloat16 convolutions, far slower than float32.
    on_cpu = os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1" and not tf.config.list_physical_devices(
        "GPU"
    )
    return "mixed_bfloat16" if on_cpu and _native_bfloat16() else "float32"


@cache
def _native_bfloat16() -> bool:
    try:
        return "avx512_bf16" in Path("/proc/cpuinfo").read_text(encoding="utf-8").split()
    except OSError:
        return False
