"""Two loops that feed a game the same batches: Keras's `fit`, and one that XLA compiles whole."""

from collections.abc import Callable, Mapping

import numpy as np

from drip_tf.backend import keras, tf
from drip_tf.game import Game
from drip_tf.objectives.base import Batch
from drip_tf.training.nan_guard import StopOnNaN

Data = Mapping[str, np.ndarray]


def batches(data: Data, batch_size: int, *, seed: int, start: int = 0) -> tf.data.Dataset:
    """Endless whole batches, reshuffled each epoch, from step `start` on. 8-bit "raw" data is scaled to [0, 1]."""
    tensors = _tensors(data)
    return (
        _row_numbers(len(data["raw"]), batch_size, seed, start)
        .map(lambda rows: _gather(tensors, rows))
        .prefetch(2)
    )


def run_fit(
    game: Game,
    data: Data,
    batch_size: int,
    epochs: range,
    steps: int,
    callback: keras.callbacks.Callback,
) -> None:
    """Train for `epochs` of `steps` each."""
    dataset = batches(
        data, batch_size, seed=game.seed, start=int(game.optimizer.iterations.numpy())
    )
    options = {"initial_epoch": epochs.start, "epochs": epochs.stop, "steps_per_epoch": steps}
    game.fit(dataset, **options, callbacks=[callback], shuffle=False, verbose=0)


def run_fused(
    game: Game,
    data: Data,
    batch_size: int,
    epochs: range,
    steps: int,
    callback: keras.callbacks.Callback,
) -> None:
    """As `run_fit`, with each `steps_per_execution` steps in one XLA program.

    Keras compiles the step alone. For small networks, handing it the batch and all variables anew costs as much as
    the step itself.
    """
    if game._fused_steps is None:
        game._fused_steps = _fuse(game)
    stride, start = game.steps_per_execution, int(game.optimizer.iterations.numpy())
    tensors, size, guard = (
        _tensors(data),
        min(batch_size, len(data["raw"])),
        StopOnNaN(game.non_finite),
    )
    # Noise is drawn ahead, and outside XLA, whose normal numbers take five times as long on a processor.
    order = _row_numbers(len(data["raw"]), size, game.seed, start).enumerate(start)
    noisy = order.map(lambda step, rows: (rows, game._noise(size, step)))
    strides = iter(noisy.batch(stride, drop_remainder=True).prefetch(1))
    guard.on_train_begin()
    for epoch in epochs:
        game.reset_metrics()
        for step in range(0, steps, stride):
            logs = {
                name: float(value)
                for name, value in game._fused_steps(tensors, *next(strides)).items()
            }
            for listener in (guard, callback):
                listener.on_train_batch_end(step, logs)
        callback.on_epoch_end(epoch, logs)


def _fuse(game: Game) -> Callable[[Batch, tf.Tensor, Batch], Batch]:
    @tf.function(jit_compile=True, autograph=False)
    def steps(tensors: Batch, rows: tf.Tensor, noise: Batch) -> Batch:
        def step(index: tf.Tensor) -> list[tf.Tensor]:
            game.train_step(
                _gather(tensors, rows[index])
                | {name: draws[index] for name, draws in noise.items()}
            )
            return [index + 1]

        tf.while_loop(lambda index: index < rows.shape[0], step, [0])
        return {name: tracker.result() for name, tracker in game.trackers.items()}

    return steps


def _tensors(data: Data) -> Batch:
    return {
        key: tf.constant(v.astype("float32") if v.dtype == np.float64 else v)
        for key, v in data.items()
    }


def _row_numbers(rows: int, batch_size: int, seed: int, start: int) -> tf.data.Dataset:
    size = min(batch_size, rows)
    per_epoch = rows // size

    def shuffled(epoch: tf.Tensor) -> tf.Tensor:
        order = tf.random.experimental.stateless_shuffle(
            tf.range(rows), [tf.constant(seed, "int64"), epoch]
        )
        return tf.reshape(order[: per_epoch * size], [per_epoch, size])

    # Closing an iterator can wait for the autotuner to wake, which takes as long as the run did, up to a minute.
    options = tf.data.Options()
    options.autotune.enabled = False
    epochs = tf.data.Dataset.range(start // per_epoch, 2**40).map(shuffled)
    return epochs.unbatch().skip(start % per_epoch).with_options(options)


def _gather(tensors: Batch, rows: tf.Tensor) -> Batch:
    batch = {key: tf.gather(values, rows) for key, values in tensors.items()}
    if batch["raw"].dtype == tf.uint8:
        batch["raw"] = tf.cast(batch["raw"], "float32") / 255
    return batch
