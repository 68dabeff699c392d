"""The rows of Table II, and what each preset spends on them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from drip_tf.sanitizers.image.presets import PRESETS, Preset

METHODS = ("raw", "drip-var", "drip-var-public", "gap", "irl", "vfae", "drip-tuned")
# DRIP-Var with each regulariser, for half as many steps. The paper's claims for them are about
# looks, so nobody attacks these rows.
ABLATION: dict[str, Any] = {
    f"regulariser-{name}": name for name in ("patch", "normal", "euclidean", "none")
}

# The paper gives no settings for its baselines. Each is trained once per entry, and validation
# faces choose.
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


class Schedule(NamedTuple):
    steps: int
    batch_size: int


@dataclass(frozen=True)
class Budget:
    """A baseline's three candidates together cost about as much as one DRIP-Var."""

    width: float
    drip: Schedule
    baseline: Schedule
    tuned: Preset
    learning_rate: float = 1e-3
    feature_stages: int = 1
    draws: int = 8  # releases that the informed linear attacker holds in memory at once
    candidates: int = 3
    resnet: bool = True  # without it, the legacy model is the small CNN
    most_rounds: int = 60
    most_faces: int | None = None


BUDGETS = {
    "cpu": Budget(
        width=0.25,
        drip=Schedule(1000, 16),
        baseline=Schedule(1000, 32),
        tuned=PRESETS["cpu"],
    ),
    "paper": Budget(
        width=1.0,
        drip=Schedule(30_000, 32),
        baseline=Schedule(30_000, 64),
        tuned=PRESETS["paper"],
        learning_rate=1e-4,
        feature_stages=2,
    ),
    # Drawn faces are quickly learned, and prove nothing however long one trains.
    "standin": Budget(
        width=0.25,
        drip=Schedule(300, 16),
        baseline=Schedule(500, 32),
        tuned=Preset(0.5, 200, 2000, 600, 16),
        draws=2,
        candidates=1,
        resnet=False,
    ),
    "quick": Budget(
        width=0.0625,
        drip=Schedule(4, 8),
        baseline=Schedule(4, 8),
        tuned=Preset(0.125, 20, 100, 4, 8),
        draws=2,
        candidates=1,
        resnet=False,
        most_rounds=1,
        most_faces=200,
    ),
}
