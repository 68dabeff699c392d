"""A training step of Table I, at full width and batch 32: DRIP's game against a plain GAN loop.

Each side has a process of its own, since TensorFlow chooses its kernels once, and they take turns
step by step. The baseline has TensorFlow's defaults, stock layers and float32. γ is the identity on
both sides.
"""

import argparse
import json
import math
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import cache
from multiprocessing import get_context
from statistics import median_low
from timeit import timeit
from typing import TYPE_CHECKING, Any

import numpy as np
from report import print_heading, print_row, verdict

if TYPE_CHECKING:
    from drip_tf.backend import keras, tf

BATCH = 32
MATRIX = 2048  # the side of a product large enough to run at the processor's peak rate
WARM_UP_TURNS = 2
TARGET = 1.8
SIDES = {
    "baseline": "straightforward loop, TensorFlow's defaults",
    "float32": "DRIP, held to float32",
    "drip": "DRIP",
}
# Of the sanitizer, posterior, adversary and discriminator. A forward pass counts 1, and each of
# the two gradients 1 more. A player takes all three for itself and two for the sanitizer, and the
# discriminator has the raw images to learn from as well.
PASSES = (3, 5, 5, 8)

Figures = dict[str, Any]


def multiply_adds(model: "keras.Model") -> int:
    """Of one forward pass over one image, with every convolution done directly."""
    total = 0
    for layer in model.layers:
        if hasattr(layer, "layers"):
            total += multiply_adds(layer)
        elif hasattr(layer, "kernel"):
            grid = layer.input if "Transpose" in type(layer).__name__ else layer.output
            total += math.prod(layer.kernel.shape) * math.prod(grid.shape[1:-1])
    return total


def operations_per_image(game: "keras.Model") -> int:
    networks = [game.sanitizer, *(term.network for term in game.terms)]
    passes = zip(networks, PASSES, strict=True)
    return 2 * sum(count * multiply_adds(network) for network, count in passes)


@cache
def prepare(side: str, width: float) -> tuple["keras.Model", "tf.Tensor | None"]:
    """A side's model and a matrix of its number format, made once in that side's process."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    if side == "baseline":
        from plain_gan import PlainGAN

        return PlainGAN(width), None
    if side == "float32":
        os.environ["DRIP_PRECISION"] = side
    from drip_tf.backend import tf
    from drip_tf.methods import Setup, drip_var_game

    game = drip_var_game(Setup(width=width, features="identity"))
    dtype = game.sanitizer.layers[1].compute_dtype
    return game, tf.cast(tf.random.normal((MATRIX, MATRIX)), dtype)


def turn(side: str, width: float) -> Figures:
    """Time one step, and then one large matrix product."""
    model, matrix = prepare(side, width)
    batch = {
        "raw": np.random.default_rng(0).random((BATCH, 64, 64, 1), "float32"),
        "private": np.eye(2, dtype="float32")[np.arange(BATCH) % 2],
    }
    rate = BATCH / timeit(lambda: model.train_on_batch(batch), number=1)
    if matrix is None:
        return {"images_per_second": rate, "dtype": "float32"}
    peak = 2 * MATRIX**3 / timeit(lambda: (matrix @ matrix)[0, 0].numpy(), number=1)
    return {
        "images_per_second": rate,
        "dtype": matrix.dtype.name,
        "matmul_gflops": peak / 1e9,
        "matmul_share": rate * operations_per_image(model) / peak,
    }


def measure(width: float, repeats: int) -> dict[str, Figures]:
    """Each figure's median over a side's turns."""
    turns: dict[str, list[Figures]] = {side: [] for side in SIDES}
    spawn = get_context("spawn")
    with ExitStack() as stack:
        pools = {side: stack.enter_context(ProcessPoolExecutor(1, spawn)) for side in SIDES}
        for _ in range(WARM_UP_TURNS + repeats):
            latest = {side: pools[side].submit(turn, side, width).result() for side in SIDES}
            for side, figures in latest.items():
                ratio = figures["images_per_second"] / latest["baseline"]["images_per_second"]
                turns[side].append({**figures, "ratio": ratio})
    return {side: medians(turns[side][WARM_UP_TURNS:]) for side in SIDES}


def medians(turns: list[Figures]) -> Figures:
    found = {}
    for name in turns[0]:
        found[name] = median_low(figures[name] for figures in turns)
    return found


def print_table(found: dict[str, Figures]) -> None:
    print_heading(
        "Table I training step", "Numbers", "Images/s", "Ratio", "Share of the matmul rate"
    )
    for side, figures in found.items():
        share = ""
        if "matmul_share" in figures:
            share = f"{figures['matmul_share']:.0%} of {figures['matmul_gflops']:.0f} GFLOP/s"
        rate = f"{figures['images_per_second']:.1f}"
        print_row(SIDES[side], figures["dtype"], rate, f"{figures['ratio']:.2f}×", share)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "--quick", action="store_true", help="a smoke run at an eighth of the width"
    )
    parser.add_argument("--json", action="store_true", help="print JSON instead of a table")
    args = parser.parse_args()
    found = measure(width=0.125, repeats=1) if args.quick else measure(width=1.0, repeats=15)
    if args.json:
        print(json.dumps(found, indent=1))
        return
    print_table(found)
    if args.quick:
        print("\nSmoke run (--quick): these figures mean nothing.")
    else:
        outcome = verdict(f"Target {TARGET}×", found["drip"]["ratio"] >= TARGET)
        print(f"\n{outcome}.")


if __name__ == "__main__":
    main()
