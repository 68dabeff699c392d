"""The number format that image networks train in. Weights, losses and releases stay float32."""

import os
from functools import cache
from pathlib import Path

from drip_tf.backend import has_gpu
from drip_tf.errors import DripError

_POLICIES = ("float32", "mixed_bfloat16")


def training_policy() -> str:
    """Mixed bfloat16 on a processor where that is safe and doubles the speed, and else float32.

    `DRIP_PRECISION` overrides this. Keras's global policy does not.
    """
    chosen = os.environ.get("DRIP_PRECISION")
    if not chosen:
        return "mixed_bfloat16" if _bfloat16_suits() else "float32"
    if chosen not in _POLICIES:
        raise DripError(
            f'DRIP_PRECISION is "{chosen}". Set it to {" or ".join(_POLICIES)}, or unset it.'
        )
    return chosen


def _bfloat16_suits() -> bool:
    # Without oneDNN, TensorFlow emulates bfloat16 convolutions, far slower than float32.
    has_onednn = os.environ.get("TF_ENABLE_ONEDNN_OPTS") == "1"
    flags = _processor_flags()
    # With AMX, oneDNN takes other bfloat16 kernels, under which small networks turn NaN.
    is_safe = "avx512_bf16" in flags and "amx_bf16" not in flags
    return has_onednn and is_safe and not has_gpu()


@cache
def _processor_flags() -> list[str]:
    try:
        return Path("/proc/cpuinfo").read_text(encoding="utf-8").split()
    except OSError:
        return []
