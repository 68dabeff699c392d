"""How long the face experiments will take."""

import sys
import time
from collections.abc import Sequence

from common import script

from drip_tf.training.loops import batches
from faces import methods
from faces.experiment import Experiment
from faces.presets import ABLATION, SAME_AS_ABLATED

_TIMED_STEPS = 3


def announce_duration(experiment: Experiment, rows: Sequence[str], seeds: int) -> None:
    """From the preset's known cost, or else from a few timed steps of each game."""
    trained = [row for row in rows if row not in ("raw", *SAME_AS_ABLATED)]
    counts = {row: seeds * len(experiment.candidates(row)) for row in trained}
    if experiment.budget.seconds_each is not None:
        script.announce(experiment.budget.seconds_each * sum(counts.values()))
        return
    print("Timing a few steps of each method...", file=sys.stderr, flush=True)
    seconds = 0.0
    for row, count in counts.items():
        if row != "drip-tuned":  # which is no single game
            steps = count * methods.schedule(experiment, row).steps
            seconds += steps * seconds_per_step(experiment, row)
    announce_training(seconds)


def announce_training(seconds: float) -> None:
    print(
        f"The paper's games will train for about {seconds / 3600:,.1f} hours here, less what is "
        "cached. All else, such as the attackers, comes on top. --preset cpu is far shorter.",
        file=sys.stderr,
        flush=True,
    )


def seconds_per_step(experiment: Experiment, row: str) -> float:
    legacy = None
    if row == "drip-var-public":
        # An untrained one costs as much as a trained one.
        legacy = experiment.untrained_legacy().build(experiment.split.train.shape)
    game = methods.untrained_game(experiment, row, ABLATION.get(row, {}), legacy)
    data = methods.training_data(experiment.split.train)
    batch = next(iter(batches(data, methods.schedule(experiment, row).batch_size, seed=0)))
    game.train_on_batch(batch)  # the first step traces the game
    began = time.perf_counter()
    for _ in range(_TIMED_STEPS):
        game.train_on_batch(batch)
    return (time.perf_counter() - began) / _TIMED_STEPS
