"""One training step of Table I at full width and batch 32: DRIP's game against a straightforward Keras GAN loop.

Each side has a process of its own, since TensorFlow chooses its kernels once, and they take turns step by step.
The baseline has TensorFlow's defaults, stock layers, float32, and one sanitizer pass for the players and one for
itself. γ is the identity on both sides.
"""

import argparse
import json
import math
import os
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from multiprocessing import get_context
from statistics import median_low
from timeit import timeit
from typing import Any

import numpy as np

BATCH, MATRIX = 32, 2048
TARGET = 1.8
SIDES = {
    "baseline": "straightforward loop, TensorFlow's defaults",
    "float32": "DRIP, held to float32",
    "drip": "DRIP",
}


def straightforward(width: float) -> Any:
    """The loop of the keras.io GAN examples, with three players."""
    # DRIP switches oneDNN on when it is imported, so TensorFlow comes first and the switch is taken back.
    chosen = "TF_ENABLE_ONEDNN_OPTS" in os.environ
    import keras
    import tensorflow as tf

    from drip_tf.networks import table1

    if not chosen:
        del os.environ["TF_ENABLE_ONEDNN_OPTS"]

    def stock(layer: Any) -> Any:
        if isinstance(layer, keras.layers.BatchNormalization):
            return keras.layers.BatchNormalization()
        kind = keras.layers.Conv2D if isinstance(layer, keras.layers.Conv2D) else type(layer)
        return kind.from_config(layer.get_config())

    class GAN(keras.Model):
        def __init__(self) -> None:
            super().__init__()
            builders = (
                table1.fcn_sanitizer,
                table1.image_posterior,
                table1.cnn_adversary,
                table1.patch_discriminator,
            )
            self.nets = [
                keras.models.clone_model(b(width=width), clone_function=stock, recursive=True)
                for b in builders
            ]
            self.adams = [keras.optimizers.Adam(1e-4, beta_1=0.5) for _ in builders]
            self.built = True

        def train_step(self, data: Any) -> dict[str, Any]:
            sanitizer, posterior, adversary, discriminator = self.nets
            data, _, _ = keras.utils.unpack_x_y_sample_weight(data)
            raw, binary = data["raw"], keras.losses.BinaryCrossentropy()

            def sanitize() -> Any:
                return sanitizer(
                    {"raw": raw, "noise": tf.random.normal((BATCH, 16, 16, 1))}, training=True
                )

            def restoring(images: Any) -> Any:
                return tf.reduce_mean((posterior(images, training=True) - raw) ** 2)

            def guessing(images: Any) -> Any:
                return keras.losses.CategoricalCrossentropy()(
                    data["private"], adversary(images, training=True)
                )

            def judging(images: Any, truth: float) -> Any:
                verdict = discriminator(images, training=True)
                return binary(truth * tf.ones_like(verdict), verdict)

            def update(player: int, loss_of: Callable[[], Any]) -> Any:
                with tf.GradientTape() as tape:
                    loss = loss_of()
                weights = self.nets[player].trainable_weights
                self.adams[player].apply(tape.gradient(loss, weights), weights)
                return loss

            def objective() -> Any:
                images = sanitize()
                return restoring(images) - 0.25 * guessing(images) + 0.5 * judging(images, 1)

            fake = sanitize()
            update(1, lambda: restoring(fake))
            update(2, lambda: guessing(fake))
            update(3, lambda: judging(raw, 1) + judging(fake, 0))
            return {"objective": update(0, objective)}

    model = GAN()
    model.compile()
    return model


def multiply_adds(model: Any) -> int:
    """Of one forward pass over one image, with every convolution done directly."""
    total = 0
    for layer in model.layers:
        if hasattr(layer, "layers"):
            total += multiply_adds(layer)
        elif hasattr(layer, "kernel"):
            grid = layer.input if "Transpose" in type(layer).__name__ else layer.output
            total += math.prod(layer.kernel.shape) * math.prod(grid.shape[1:-1])
    return total


@cache
def prepare(side: str, width: float) -> tuple[Any, Any]:
    """A side's model and a matrix of its number format, made once in that side's process."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if side == "baseline":
        return straightforward(width), None
    if side == "float32":
        os.environ["DRIP_PRECISION"] = side
    from drip_tf.backend import tf
    from drip_tf.methods.images import Setup, drip

    game = drip(Setup(width=width, features="identity")).game
    return game, tf.cast(tf.random.normal((MATRIX, MATRIX)), game.sanitizer.layers[1].compute_dtype)


def turn(side: str, width: float) -> dict[str, Any]:
    """Time one step, and then one large matrix product."""
    model, matrix = prepare(side, width)
    batch = {
        "raw": np.random.default_rng(0).random((BATCH, 64, 64, 1), "float32"),
        "private": np.eye(2, dtype="float32")[np.arange(BATCH) % 2],
    }
    rate = BATCH / timeit(lambda: model.train_on_batch(batch), number=1)
    if matrix is None:
        return {"images_per_second": rate, "dtype": "float32"}
    # A forward pass counts 1, and each of the two gradients 1 more. A player takes all three for itself and two
    # for the sanitizer, and the discriminator has the raw images to learn from as well.
    passes = zip(
        (model.sanitizer, *(term.network for term in model.terms)), (3, 5, 5, 8), strict=True
    )
    operations = 2 * sum(count * multiply_adds(network) for network, count in passes)
    peak = 2 * MATRIX**3 / timeit(lambda: (matrix @ matrix)[0, 0].numpy(), number=1)
    return {
        "images_per_second": rate,
        "dtype": matrix.dtype.name,
        "matmul_gflops": peak / 1e9,
        "matmul_share": rate * operations / peak,
    }


def measure(width: float, repeats: int) -> dict[str, dict[str, Any]]:
    """Each figure's median over the turns, after two to warm up."""
    with ExitStack() as stack:
        pools = {
            side: stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
            for side in SIDES
        }
        rounds = [
            {side: pools[side].submit(turn, side, width).result() for side in SIDES}
            for _ in range(2 + repeats)
        ]
    found = {}
    for side in SIDES:
        turns = [
            each[side]
            | {"ratio": each[side]["images_per_second"] / each["baseline"]["images_per_second"]}
            for each in rounds[2:]
        ]
        found[side] = {key: median_low(figures[key] for figures in turns) for key in turns[0]}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--quick", action="store_true", help="a smoke run at an eighth of the width"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    args = parser.parse_args()
    found = measure(*((0.125, 1) if args.quick else (1.0, 15)))
    if args.json:
        print(json.dumps(found, indent=1))
        return
    print(
        "| Table I training step | Numbers | Images/s | Ratio | Share of the matmul rate |\n|---|---|---|---|---|"
    )
    for side, row in found.items():
        share = (
            f"{row['matmul_share']:.0%} of {row['matmul_gflops']:.0f} GFLOP/s"
            if "matmul_share" in row
            else ""
        )
        print(
            f"| {SIDES[side]} | {row['dtype']} | {row['images_per_second']:.1f} | {row['ratio']:.2f}× | {share} |"
        )
    verdict = "met" if found["drip"]["ratio"] >= TARGET else "missed"
    print(
        "\nSmoke run (--quick): these figures mean nothing."
        if args.quick
        else f"\nTarget {TARGET}×: {verdict}."
    )


if __name__ == "__main__":
    main()
