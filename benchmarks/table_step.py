"""Steps per second of the table game: as TableSanitizer trains it, against a plain `fit` without XLA."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import pandas as pd
from apply_speed import generate

from drip_tf import TableSanitizer
from drip_tf.sanitizers.table.game import recipe
from drip_tf.sanitizers.table.sanitizer import begin_fit
from drip_tf.training.loops import batches
from drip_tf.training.run import train

TARGET, STEPS = 3.0, 1600


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repeats", type=int, default=5, metavar="N", help="timed rounds of each side (5)"
    )
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        generate(Path(folder) / "rows.csv", 25_000)
        frame = pd.read_csv(Path(folder) / "rows.csv", na_values="?")
    fitting = begin_fit(TableSanitizer(private="sex", public="income", random_state=0), frame)
    data, size = fitting.player.round_data(), recipe.BATCH
    plain = recipe.build_game(fitting.population, "variational")[0]
    plain.compile("adam", jit_compile=False)
    dataset = batches(data, size, seed=0)
    sides = (
        lambda: train(
            fitting.player.game, data, steps=STEPS, batch_size=size, log_every=STEPS // 4
        ),
        lambda: plain.fit(dataset, steps_per_epoch=STEPS, shuffle=False, verbose=0),
    )

    rates: list[list[float]] = [[], []]
    for _ in range(repeats + 1):
        for side, own in zip(sides, rates, strict=True):
            began = time.perf_counter()
            side()
            own.append(STEPS / (time.perf_counter() - began))
    ours, theirs = (
        statistics.median(own[1:]) for own in rates
    )  # the first round traces and compiles
    print("| Benchmark | DRIP | Plain `fit` | Ratio | Target |\n|---|---|---|---|---|")
    figures = f"{ours:.0f} steps/s | {theirs:.0f} steps/s | {ours / theirs:.2f}×"
    print(
        f"| Table game, batch {size} | {figures} | ≥ {TARGET:g}×: {'met' if ours >= TARGET * theirs else 'missed'} |"
    )


if __name__ == "__main__":
    main()
