"""Run a game for a number of steps, with a progress bar and a checkpoint to resume from."""

import math

import numpy as np

from drip_tf.backend import keras, keras_defaults
from drip_tf.game import Game
from drip_tf.io.atomic import PathLike
from drip_tf.progress import progress
from drip_tf.training.checkpoints import Checkpoint, History, State, fingerprint
from drip_tf.training.loops import Data, run_fit, run_fused

_HISTORY_POINTS = 20  # enough to draw a curve


@keras_defaults()
def train(
    game: Game,
    data: Data,
    *,
    steps: int,
    batch_size: int,
    checkpoint: PathLike | None = None,
    label: str | None = None,
    log_every: int | None = None,
) -> History:
    """Train a compiled game for `steps` more steps. Return each term's mean per `log_every` steps.

    `steps` is rounded up to whole log intervals. `checkpoint` is a file. A run with the same data,
    weights and settings resumes from it, and ends as if it had never stopped. `label` titles the
    progress bar.
    """
    game.check(data)
    stride = game.steps_per_execution
    log_every = log_every or max(steps // _HISTORY_POINTS, 1)
    interval = stride * math.ceil(log_every / stride)
    intervals = math.ceil(steps / interval)
    history: History = {name: [] for name in game.trackers}

    stored = None
    if checkpoint is not None:
        schedule = [steps, batch_size, interval]
        stored = Checkpoint(checkpoint, fingerprint(game, snapshot(game), data, schedule))
        if resumed := stored.read():
            state, history = resumed
            restore(game, state)
    done = len(history["loss"])
    if done >= intervals:
        return history

    def end_interval(index: int, logs: dict[str, float]) -> None:
        for name, means in history.items():
            means.append(float(logs[name]))
        last = index + 1 == intervals
        if stored is not None and (last or stored.due):
            stored.write(snapshot(game), history)

    loop = run_fused if game.jit_compile and stride > 1 else run_fit
    with progress(label, intervals * interval, done=done * interval) as advance:
        callback = keras.callbacks.LambdaCallback(
            on_epoch_end=end_interval,
            on_train_batch_end=lambda batch, logs: advance(stride),
        )
        loop(game, data, batch_size, range(done, intervals), interval, callback)
    return history


def snapshot(game: Game) -> State:
    return [np.array(variable) for variable in state_variables(game)]


def restore(game: Game, state: State) -> None:
    """Put a snapshot back. Training again from one spares tracing and compiling a new game."""
    for variable, value in zip(state_variables(game), state, strict=True):
        variable.assign(value)


def state_variables(game: Game) -> list[keras.Variable]:
    """Everything that training changes, in a fixed order."""
    owners = [game.sanitizer, *game.terms, game.optimizer, *game.player_optimizers.values()]
    return [variable for owner in owners for variable in owner.variables]
