"""The rows of Table II, and what each preset spends on them."""

from dataclasses import dataclass
from typing import Any

METHODS = ("raw", "drip-var", "drip-var-public", "gap", "irl", "vfae", "drip-tuned")
# DRIP-Var itself has the patch discriminator.
ABLATION = {
    "drip-var": "patch",
    "drip-var-normal": "normal",
    "drip-var-euclidean": "euclidean",
    "drip-var-none": "none",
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
    learning_rate: float
    feature_stages: int
    drip: tuple[int, int]
    baseline: tuple[int, int]
    draws: int  # releases of the training faces that an attacker learns from
    candidates: int = 3
    resnet: bool = True
    most_rounds: int = 60
    most_faces: int | None = None


BUDGETS = {
    "quick": Budget(
        0.0625, 1e-3, 0, (4, 8), (4, 8), draws=1, candidates=1, resnet=False, most_rounds=1, most_faces=200
    ),
    "cpu": Budget(0.25, 1e-3, 1, (1000, 16), (1000, 32), draws=3),
    "paper": Budget(1.0, 1e-4, 2, (30_000, 32), (30_000, 64), draws=8),
}
