"""How long Table II's games will train on this machine, from a few timed steps of each."""

import sys
import time
from collections.abc import Sequence

from drip_tf.training.loops import batches
from faces import methods
from faces.data import SHAPE
from faces.experiment import Experiment
from faces.presets import ABLATION, SAME_AS_ABLATED

_TIMED_STEPS = 3
_NO_SINGLE_GAME = ("raw", "drip-tuned", *SAME_AS_ABLATED)


def announce_duration(experiment: Experiment, rows: Sequence[str], seeds: int) -> None:
    print("No GPU was found. Timing a few steps of each method...", file=sys.stderr, flush=True)
    seconds = 0.0
    for row in rows:
        if row not in _NO_SINGLE_GAME:
            steps = len(experiment.candidates(row)) * methods.schedule(experiment, row).steps
            seconds += steps * seconds_per_step(experiment, row)
    print(
        f"Training will take about {seeds * seconds / 3600:,.1f} hours here, less what is cached. "
        "drip-tuned and the attackers come on top of that. --preset cpu is far shorter.",
        file=sys.stderr,
        flush=True,
    )


def seconds_per_step(experiment: Experiment, row: str) -> float:
    legacy = None
    if row == "drip-var-public":
        legacy = experiment.untrained_legacy().build(SHAPE)  # it costs as much as a trained one
    game = methods.untrained_method(experiment, row, ABLATION.get(row, {}), legacy).game
    data = methods.training_data(experiment.split.train)
    batch = next(iter(batches(data, methods.schedule(experiment, row).batch_size, seed=0)))
    game.train_on_batch(batch)  # the first step traces the game
    began = time.perf_counter()
    for _ in range(_TIMED_STEPS):
        game.train_on_batch(batch)
    return (time.perf_counter() - began) / _TIMED_STEPS
