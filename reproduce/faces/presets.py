"""The rows of Table II, and what each preset spends on them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from drip_tf.sanitizers.image.presets import PRESETS, Preset

Settings = dict[str, Any]
"""Changes to the fields of `drip_tf.methods.image_game.Setup`."""

_DEPARTING = ("drip-var", "drip-var-public")
DRIP_VAR = ("drip-var-printed", *_DEPARTING)
METHODS = ("raw", *DRIP_VAR, "gap", "irl", "vfae", "drip-tuned")

# Each row of the ablation is this row, at the λ1 that it chose, with these changes.
ABLATED = "drip-var"
DEPARTURES: dict[str, Settings] = {
    "normalised-posterior": {"signal": None, "code": None},
    "and-fixed-noise": {"signal": 0.25, "code": None},
    "and-short-code": {"code_adversary": 0.0},
    "and-code-adversary": {},
}
REGULARISERS: dict[str, Settings] = {
    "regulariser-patch": {},
    "regulariser-normal": {"regularizer": "normal"},
    "regulariser-euclidean": {"regularizer": "euclidean"},
    "regulariser-none": {"regularizer": "none"},
}
ABLATION = DEPARTURES | REGULARISERS
NAMES = {
    "raw": "Raw faces",
    "drip-var-printed": "DRIP-Var as printed",
    "drip-var": "DRIP-Var with departures",
    "drip-var-public": "DRIP-Var with departures, told the age",
    "gap": "GAP",
    "irl": "IRL",
    "vfae": "VFAE",
    "drip-tuned": "ImageSanitizer (not the paper's)",
    "normalised-posterior": "Normalised posterior",
    "and-fixed-noise": "and noise that cannot shrink",
    "and-short-code": "and a short code",
    "and-code-adversary": "and an adversary of the code",
    "regulariser-patch": "Patch discriminator",
    "regulariser-normal": "Normal discriminator",
    "regulariser-euclidean": "Euclidean distance",
    "regulariser-none": "No regulariser",
}
SAME_AS_ABLATED = [row for row, changes in ABLATION.items() if not changes]

# Each method is trained once per entry, and validation faces choose.
CANDIDATES: dict[str, list[Settings]] = {
    "drip-var": [{"lambda1": 1.0}, {"lambda1": 0.5}, {"lambda1": 2.0}],
    "drip-var-public": [{"lambda1": 2.0}],  # its steps cost twice as much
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
_ONE_CANDIDATE = {row: settings[:1] for row, settings in CANDIDATES.items()}
# A drawn face's gender is much of its picture, so hiding it takes more weight.
_OF_STAND_INS = _ONE_CANDIDATE | {row: [{"lambda1": 8.0}] for row in _DEPARTING}


class Schedule(NamedTuple):
    steps: int
    batch_size: int


@dataclass(frozen=True)
class Budget:
    """A baseline has at least as many candidates as DRIP-Var, and sees at least as many faces."""

    width: float
    drip: Schedule
    baseline: Schedule
    tuned: Preset
    learning_rate: float = 1e-3
    feature_stages: int = 1
    draws: int = 8  # releases that the informed linear attacker holds in memory at once
    candidates: Mapping[str, list[Settings]] = field(default_factory=CANDIDATES.copy)
    resnet: bool = True  # without it, the legacy model is the small CNN
    most_rounds: int = 60
    most_faces: int | None = None
    stand_in_side: int = 64  # in pixels
    # What one sanitizer and its attackers take on the reference machine, where that is known.
    seconds_each: float | None = None


BUDGETS = {
    "cpu": Budget(
        width=0.25,
        drip=Schedule(2000, 16),
        baseline=Schedule(2000, 32),
        tuned=PRESETS["cpu"],
        seconds_each=500,
    ),
    "paper": Budget(
        width=1.0,
        drip=Schedule(30_000, 32),
        baseline=Schedule(30_000, 64),
        tuned=PRESETS["paper"],
        learning_rate=1e-4,
        feature_stages=2,
    ),
    # Drawn faces are quickly learned, and prove nothing however large or long the run.
    "standin": Budget(
        width=0.25,
        drip=Schedule(700, 16),
        baseline=Schedule(500, 32),
        tuned=Preset(0.5, 200, 2000, 600, 16),
        draws=2,
        candidates=_OF_STAND_INS,
        resnet=False,
        stand_in_side=32,
        seconds_each=65,
    ),
    "quick": Budget(
        width=0.0625,
        drip=Schedule(4, 8),
        baseline=Schedule(4, 8),
        tuned=Preset(0.125, 20, 100, 4, 8),
        draws=2,
        candidates=_ONE_CANDIDATE,
        resnet=False,
        most_rounds=1,
        most_faces=200,
        stand_in_side=32,
    ),
}
