"""Steps per second of the table game: as TableSanitizer compiles it, against a plain `fit` without XLA."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import pandas as pd
from apply_speed import generate

from drip_tf import TableSanitizer
from drip_tf.sanitizers.table import recipe
from drip_tf.training import batches

TARGET = 3.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="timed runs of each side (3)")
    repeats, steps = parser.parse_args().repeats, 300
    with tempfile.TemporaryDirectory() as folder:
        generate(Path(folder) / "rows.csv", 25_000)
        frame = pd.read_csv(Path(folder) / "rows.csv", na_values="?")
    fitting = TableSanitizer(private="sex", public="income", random_state=0)._begin(frame, None)
    data, size = fitting.population.round(None, soft=True), recipe.batch_size(fitting.schema)
    plain = recipe.build_game(fitting.population, "variational")[0]
    plain.compile("adam", jit_compile=False)

    rates: list[list[float]] = [[], []]
    for _ in range(repeats + 1):
        for game, own in zip((fitting.player.game, plain), rates, strict=True):
            began = time.perf_counter()
            game.fit(batches(data, size, seed=0), steps_per_epoch=steps, shuffle=False, verbose=0)
            own.append(steps / (time.perf_counter() - began))
    ours, theirs = (statistics.median(own[1:]) for own in rates)  # the first run traces and compiles
    print("| Benchmark | DRIP | Plain `fit` | Ratio | Target |\n|---|---|---|---|---|")
    figures = f"{ours:.0f} steps/s | {theirs:.0f} steps/s | {ours / theirs:.2f}×"
    print(f"| Table game, batch {size} | {figures} | ≥ {TARGET:g}×: {'met' if ours >= TARGET * theirs else 'missed'} |")


if __name__ == "__main__":
    main()
