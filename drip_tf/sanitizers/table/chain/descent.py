"""Train a network that returns each row's loss, with a checkpoint to resume from."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drip_tf.backend import keras, supports_xla, tf
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import private_folder
from drip_tf.io.model_file import read_model, write_model
from drip_tf.names import option
from drip_tf.progress import progress

BATCH = 256
STRIDE = 50  # steps per call of the compiled graph
_STEPS_BETWEEN_CHECKPOINTS = 1000
FEWEST_TO_COMPILE = 200  # steps. Compiling takes seconds, which fewer do not earn back.
FEWEST_TO_TRACE = 5


@dataclass(frozen=True)
class Schedule:
    steps: int
    rate: float  # of AdamW at first. It falls to nothing along a cosine.
    decay: float


@dataclass(frozen=True)
class Descent:
    """How one fit trains its networks: for `steps` at most, with any checkpoints in a folder."""

    steps: int
    generator: np.random.Generator
    checkpoints: Path | None = None
    verbose: bool = False

    def __call__(
        self, network: keras.Model, rows: np.ndarray, schedule: Schedule, name: str, label: str
    ) -> None:
        descend(
            network,
            rows,
            schedule,
            seed=int(self.generator.integers(2**31 - 1)),
            checkpoint=self.checkpoints and self.checkpoints / name,
            label=label if self.verbose else None,
        )


def descend(
    network: keras.Model,
    rows: np.ndarray,
    schedule: Schedule,
    *,
    seed: int,
    checkpoint: Path | None = None,
    label: str | None = None,
) -> None:
    """A run with the same rows, weights and schedule resumes from the file `checkpoint`."""
    stride = STRIDE if schedule.steps >= FEWEST_TO_COMPILE else 1
    steps = stride * math.ceil(schedule.steps / stride)
    rate = keras.optimizers.schedules.CosineDecay(schedule.rate, steps)
    optimizer = keras.optimizers.AdamW(rate, weight_decay=schedule.decay)
    optimizer.exclude_from_weight_decay(var_names=["bias"])
    optimizer.build(network.trainable_variables)
    state = [*network.variables, *optimizer.variables]

    def step(batch: Any) -> None:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(network(batch))
        weights = network.trainable_variables
        optimizer.apply(tape.gradient(loss, weights), weights)

    def run(batches: Any) -> None:
        def advance(index: Any) -> list[Any]:
            step(batches[index])
            return [index + 1]

        tf.while_loop(lambda index: index < stride, advance, [0])

    if steps >= FEWEST_TO_TRACE:
        run = tf.function(run, jit_compile=stride > 1 and supports_xla(), autograph=False)

    fingerprint = ""
    if checkpoint is not None:
        fingerprint = _fingerprint([rows, *state], schedule, seed)
        _resume(checkpoint, fingerprint, state)
    done = int(optimizer.iterations.numpy())
    order = _row_order(len(rows), steps, seed)
    with progress(label, steps, done=done) as report:
        for start in range(done, steps, stride):
            end = start + stride
            run(tf.constant(rows[order[start:end]], "float32"))
            report(stride)
            if checkpoint is not None and (end == steps or end % _STEPS_BETWEEN_CHECKPOINTS == 0):
                _save(checkpoint, fingerprint, state)
    if not all(np.isfinite(np.array(weight)).all() for weight in network.trainable_variables):
        raise DripError(f"training diverged. Fit again with another {option('random_state')}.")


def _row_order(rows: int, steps: int, seed: int) -> np.ndarray:
    """(steps, BATCH) row numbers, which go through all rows before any comes again."""
    generator = np.random.default_rng(seed)
    epochs = [generator.permutation(rows) for _ in range(math.ceil(steps * BATCH / rows))]
    return np.concatenate(epochs)[: steps * BATCH].reshape(steps, BATCH)


def _fingerprint(arrays: list[Any], schedule: Schedule, seed: int) -> str:
    digest = hashlib.sha256(f"{schedule} {seed}".encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).tobytes())
    return digest.hexdigest()


def _save(checkpoint: Path, fingerprint: str, state: list[Any]) -> None:
    private_folder(checkpoint.parent)
    arrays = {str(index): np.array(variable) for index, variable in enumerate(state)}
    write_model(
        checkpoint, {"kind": "checkpoint", "fingerprint": fingerprint}, arrays, private=True
    )


def _resume(checkpoint: Path, fingerprint: str, state: list[Any]) -> None:
    if not checkpoint.exists():
        return
    try:
        manifest, arrays = read_model(checkpoint)
    except DripError:
        manifest, arrays = {}, {}
    if manifest.get("fingerprint") != fingerprint:
        notice(
            f"the checkpoint {checkpoint} is damaged, or is of other data or settings. "
            "Training starts anew."
        )
        return
    for index, variable in enumerate(state):
        variable.assign(arrays[str(index)])
