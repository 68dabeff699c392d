"""Run a game for a number of steps, with a progress bar and a checkpoint to resume from."""

import hashlib
import inspect
import json
import math
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from drip_tf.backend import keras
from drip_tf.errors import DripError, notice
from drip_tf.game import Game
from drip_tf.io.atomic import PathLike
from drip_tf.io.model_file import read_model, write_model
from drip_tf.objectives.base import Term
from drip_tf.progress import progress
from drip_tf.training.loops import run_fit, run_fused

History = dict[str, list[float]]
SECONDS_BETWEEN_CHECKPOINTS = 20.0


def state_variables(game: Game) -> list[Any]:
    """Everything that training changes, in a fixed order."""
    owners = [game.sanitizer, *game.terms, game.optimizer, *game.player_optimizers.values()]
    return [variable for owner in owners for variable in owner.variables]


def snapshot(game: Game) -> list[np.ndarray]:
    return [np.array(variable) for variable in state_variables(game)]


def restore(game: Game, state: list[np.ndarray]) -> None:
    """Put a snapshot back. Training again from one spares tracing and compiling a new game."""
    for variable, value in zip(state_variables(game), state, strict=True):
        variable.assign(value)


def train(
    game: Game,
    data: Mapping[str, np.ndarray],
    *,
    steps: int,
    batch_size: int,
    checkpoint: PathLike | None = None,
    label: str | None = None,
    log_every: int | None = None,
) -> History:
    """Train a compiled game for `steps` more steps. Return each term's mean over every `log_every` steps.

    `steps` is rounded up to whole log intervals. `checkpoint` is a file. A run with the same data, weights and
    settings resumes from it, and ends as if it had never stopped. `label` titles the progress bar.
    """
    stride = game.steps_per_execution
    interval = stride * math.ceil((log_every or max(steps // 20, 1)) / stride)
    intervals = math.ceil(steps / interval)
    history: History = {name: [] for name in game.trackers}
    fingerprint = (
        "" if checkpoint is None else _fingerprint(game, data, [steps, batch_size, interval])
    )
    if checkpoint is not None and Path(checkpoint).exists():
        history = _resume(game, checkpoint, fingerprint) or history
    done, saved = len(history["loss"]), time.monotonic()

    def end_interval(index: int, logs: dict[str, float]) -> None:
        nonlocal saved
        for name, values in history.items():
            values.append(float(logs[name]))
        due = index + 1 == intervals or time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS
        if checkpoint is not None and due:
            Path(checkpoint).parent.mkdir(parents=True, exist_ok=True)
            arrays = {str(position): value for position, value in enumerate(snapshot(game))}
            write_model(
                checkpoint,
                {"kind": "checkpoint", "fingerprint": fingerprint, "history": history},
                arrays,
            )
            saved = time.monotonic()

    if done < intervals:
        with progress(label, intervals * interval, done=done * interval) as advance:
            callback = keras.callbacks.LambdaCallback(
                on_epoch_end=end_interval, on_train_batch_end=lambda batch, logs: advance(stride)
            )
            run = run_fused if game.jit_compile and stride > 1 else run_fit
            run(game, data, batch_size, range(done, intervals), interval, callback)
    return history


def _resume(game: Game, checkpoint: PathLike, fingerprint: str) -> History | None:
    try:
        manifest, arrays = read_model(checkpoint)
    except DripError:
        manifest, arrays = {}, {}
    if manifest.get("fingerprint") != fingerprint:
        notice(
            f"the checkpoint {checkpoint} is damaged, or is of other data or settings. Training starts anew."
        )
        return None
    restore(game, [arrays[str(position)] for position in range(len(arrays))])
    return manifest["history"]


def _fingerprint(game: Game, data: Mapping[str, np.ndarray], settings: list[int]) -> str:
    """Tell runs apart by data, settings and starting weights, but not by the version of Keras."""
    digest = hashlib.sha256()
    for array in [
        *(data[key] for key in sorted(data)),
        *snapshot(game),
        game.lambda1,
        game.lambda2,
    ]:
        digest.update(np.ascontiguousarray(array).tobytes())
    optimizers = [
        [type(each).__name__, f"{float(each.learning_rate):.4g}", getattr(each, "beta_1", None)]
        for each in (game.optimizer, *game.player_optimizers.values())
    ]
    rules = [game.seed, game.ramp_steps, game.adversary_steps, game.players_first]
    described = [settings, rules, optimizers, list(map(_options, game.terms))]
    digest.update(json.dumps(described, sort_keys=True, default=str).encode())
    return digest.hexdigest()


def _options(term: Term) -> dict[str, Any]:
    names = ["name", "weight", *inspect.signature(type(term).__init__).parameters]
    return {name: getattr(term, name) for name in names if np.isscalar(getattr(term, name, None))}
