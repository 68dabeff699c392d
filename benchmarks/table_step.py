"""Steps per second of the table game, as TableSanitizer trains it and in a `fit` without XLA."""

import argparse
import statistics
import tempfile
from pathlib import Path
from timeit import timeit

import pandas as pd
from census import generate
from report import print_heading, print_row, verdict

from drip_tf import TableSanitizer
from drip_tf.sanitizers.table.game import method as recipe
from drip_tf.training.loops import batches
from drip_tf.training.run import train

TARGET = 3.0
STEPS = 1600
ROWS = 25_000


def census_rows() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        generate(path, ROWS)
        return pd.read_csv(path, na_values="?")


def steps_per_second(repeats: int) -> tuple[float, float]:
    """DRIP's median rate and the plain loop's. They take turns."""
    sanitizer = TableSanitizer(private="sex", public="income", method="variational", random_state=0)
    player, _ = sanitizer._begin_fit(census_rows())._first
    assert isinstance(player, recipe.GameMethod)
    data = player.round_data()
    plain_game = recipe.build_game(player.population, "variational")[0]
    plain_game.compile("adam", jit_compile=False)
    dataset = batches(data, recipe.BATCH, seed=0)

    def ours() -> None:
        train(player.game, data, steps=STEPS, batch_size=recipe.BATCH, log_every=STEPS // 4)

    def plain() -> None:
        plain_game.fit(dataset, steps_per_epoch=STEPS, shuffle=False, verbose=0)

    # The first round traces and compiles.
    ours()
    plain()
    our_rates = []
    plain_rates = []
    for _ in range(repeats):
        our_rates.append(STEPS / timeit(ours, "gc.enable()", number=1))
        plain_rates.append(STEPS / timeit(plain, "gc.enable()", number=1))
    return statistics.median(our_rates), statistics.median(plain_rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--repeats", type=int, default=5, metavar="N", help="timed rounds of each side (5)"
    )
    ours, plain = steps_per_second(parser.parse_args().repeats)
    print_heading("Benchmark", "DRIP", "Plain `fit`", "Ratio", "Target")
    print_row(
        f"Table game, batch {recipe.BATCH}",
        f"{ours:.0f} steps/s",
        f"{plain:.0f} steps/s",
        f"{ours / plain:.2f}×",
        verdict(f"≥ {TARGET:g}×", ours >= TARGET * plain),
    )


if __name__ == "__main__":
    main()
