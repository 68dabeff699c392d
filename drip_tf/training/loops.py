"""Two loops that feed a game the same batches: Keras's `fit`, and one that XLA compiles whole."""

from collections.abc import Callable, Mapping

import numpy as np

from drip_tf.backend import keras, tf
from drip_tf.game import Game
from drip_tf.objectives.base import Batch
from drip_tf.training.inputs import training_noise
from drip_tf.training.nan_guard import StopOnNaN

Data = Mapping[str, np.ndarray]
_ENDLESS = 2**40  # passes over the data


def batches(data: Data, batch_size: int, *, seed: int, start: int = 0) -> tf.data.Dataset:
    """Endless whole batches from step `start` on, reshuffled at each pass over the data.

    8-bit "raw" data is scaled to [0, 1].
    """
    tensors = _tensors(data)
    row_numbers = _row_numbers(len(data["raw"]), batch_size, seed, start)
    return row_numbers.map(lambda rows: _gather(tensors, rows)).prefetch(2)


def run_fit(
    game: Game,
    data: Data,
    batch_size: int,
    epochs: range,
    steps: int,
    callback: keras.callbacks.Callback,
) -> None:
    """Train for `epochs` of `steps` each."""
    game.fit(
        batches(data, batch_size, seed=game.seed, start=_steps_taken(game)),
        initial_epoch=epochs.start,
        epochs=epochs.stop,
        steps_per_epoch=steps,
        callbacks=[callback],
        shuffle=False,
        verbose=0,
    )


def run_fused(
    game: Game,
    data: Data,
    batch_size: int,
    epochs: range,
    steps: int,
    callback: keras.callbacks.Callback,
) -> None:
    """As `run_fit`, with each stride of `steps_per_execution` steps in one XLA program.

    Keras compiles the step alone. For small networks, handing it the batch and all variables anew
    costs as much as the step itself.
    """
    if game.fused_train_function is None:
        game.fused_train_function = _fuse(game)
    tensors = _tensors(data)
    strides = iter(_strides(game, len(data["raw"]), batch_size))
    guard = StopOnNaN(game.non_finite)
    guard.on_train_begin()
    for epoch in epochs:
        game.reset_metrics()
        for step in range(0, steps, game.steps_per_execution):
            rows, noise = next(strides)
            means = game.fused_train_function(tensors, rows, noise)
            logs = {name: float(mean) for name, mean in means.items()}
            guard.on_train_batch_end(step, logs)
            callback.on_train_batch_end(step, logs)
        callback.on_epoch_end(epoch, logs)


def _strides(game: Game, row_count: int, batch_size: int) -> tf.data.Dataset:
    """The row numbers and the noise of each stride of steps.

    Noise is drawn ahead and outside XLA, whose normal numbers take five times as long on a CPU.
    """
    size = min(batch_size, row_count)
    start = _steps_taken(game)

    def with_noise(step: tf.Tensor, rows: tf.Tensor) -> tuple[tf.Tensor, Batch]:
        return rows, training_noise(game.sanitizer, size, seed=game.seed, step=step)

    steps = _row_numbers(row_count, size, game.seed, start).enumerate(start).map(with_noise)
    return steps.batch(game.steps_per_execution, drop_remainder=True).prefetch(1)


def _fuse(game: Game) -> Callable[[Batch, tf.Tensor, Batch], Batch]:
    @tf.function(jit_compile=True, autograph=False)
    def stride(tensors: Batch, rows: tf.Tensor, noise: Batch) -> Batch:
        def step(index: tf.Tensor) -> list[tf.Tensor]:
            batch = _gather(tensors, rows[index])
            batch |= {name: draws[index] for name, draws in noise.items()}
            game.train_step(batch)
            return [index + 1]

        tf.while_loop(lambda index: index < rows.shape[0], step, [0])
        return {name: tracker.result() for name, tracker in game.trackers.items()}

    return stride


def _steps_taken(game: Game) -> int:
    return int(game.optimizer.iterations.numpy())


def _tensors(data: Data) -> Batch:
    tensors = {}
    for name, values in data.items():
        if values.dtype == np.float64:
            values = values.astype("float32")
        tensors[name] = tf.constant(values)
    return tensors


def _row_numbers(row_count: int, batch_size: int, seed: int, start: int) -> tf.data.Dataset:
    """The rows of each step from `start` on. They follow from the seed, so a run can resume."""
    size = min(batch_size, row_count)
    steps_per_pass = row_count // size

    def shuffled(pass_number: tf.Tensor) -> tf.Tensor:
        key = [tf.constant(seed, "int64"), pass_number]
        order = tf.random.experimental.stateless_shuffle(tf.range(row_count), key)
        return tf.reshape(order[: steps_per_pass * size], [steps_per_pass, size])

    # Closing an iterator can wait for the autotuner to wake, which takes up to a minute.
    options = tf.data.Options()
    options.autotune.enabled = False
    passes_done, steps_done = divmod(start, steps_per_pass)
    passes = tf.data.Dataset.range(passes_done, _ENDLESS).map(shuffled)
    return passes.unbatch().skip(steps_done).with_options(options)


def _gather(tensors: Batch, rows: tf.Tensor) -> Batch:
    batch = {name: tf.gather(values, rows) for name, values in tensors.items()}
    if batch["raw"].dtype == tf.uint8:
        batch["raw"] = tf.cast(batch["raw"], "float32") / 255
    return batch
