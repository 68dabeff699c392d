"""The rows of Table II, and what each preset spends on them."""

from dataclasses import dataclass
from typing import Any

from drip_tf.sanitizers.image.presets import PRESETS, Preset

METHODS = ("raw", "drip-var", "drip-var-public", "gap", "irl", "vfae", "drip-tuned")
# DRIP-Var with each regulariser, for half as many steps. The claims are about looks, so nobody attacks these.
ABLATION: dict[str, Any] = {
    f"regulariser-{name}": name for name in ("patch", "normal", "euclidean", "none")
}

# The paper gives no settings for its baselines. Each is trained once per entry, and validation faces choose.
CANDIDATES: dict[str, list[dict[str, Any]]] = {
    "gap": [{"lambda1": 0.05}, {"lambda1": 0.01}, {"lambda1": 0.25}],
    "irl": [
        {"lambda1": 1.0, "deviation": 0.25},
        {"lambda1": 0.1, "deviation": 0.15},
        {"lambda1": 10.0, "deviation": 0.4},
    ],
    "vfae": [
        {"lambda1": 1e4, "deviation": 0.3},
        {"lambda1": 1e4, "deviation": 0.15},
        {"lambda1": 3e3, "deviation": 0.5},
    ],
}


@dataclass(frozen=True)
class Budget:
    """`drip` and `baseline` are (steps, batch size). A baseline's three candidates cost about one DRIP-Var."""

    width: float
    drip: tuple[int, int]
    baseline: tuple[int, int]
    tuned: Preset
    learning_rate: float = 1e-3
    feature_stages: int = 1
    draws: int = 3  # releases of the training faces that an attacker learns from
    candidates: int = 3
    resnet: bool = True  # without it, the legacy model is the small CNN
    most_rounds: int = 60
    most_faces: int | None = None


_LIGHT: dict[str, Any] = {"draws": 1, "candidates": 1, "resnet": False}
BUDGETS = {
    "cpu": Budget(0.25, (1000, 16), (1000, 32), PRESETS["cpu"]),
    "paper": Budget(
        1.0,
        (30_000, 32),
        (30_000, 64),
        PRESETS["paper"],
        learning_rate=1e-4,
        feature_stages=2,
        draws=8,
    ),
    # Drawn faces are quickly learned, and prove nothing however long one trains.
    "standin": Budget(0.25, (300, 16), (500, 32), Preset(0.5, 200, 2000, 600, 16), **_LIGHT),
    "quick": Budget(
        0.0625,
        (4, 8),
        (4, 8),
        Preset(0.125, 20, 100, 4, 8),
        most_rounds=1,
        most_faces=200,
        **_LIGHT,
    ),
}
