"""`drip apply` against pandas reading and writing a file, and `drip --help` against importing it.

Each is timed as a whole process, start-up included, and the two sides take turns. The rows are
generated, and shaped like the Adult census table. It needs Linux or macOS, for peak memory.
"""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from census import generated
from processes import DRIP, Cost, measure
from report import print_heading, print_row, verdict

APPLY_TARGET = 2.5
HELP_TARGET = 1.5
MEMORY_TARGET_MB = 1000
TRAINING_ROWS = 32_561
COPY = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_csv(sys.argv[2], index=False)"


def compare(ours: Sequence[object], baseline: Sequence[object], repeats: int) -> tuple[Cost, Cost]:
    our_costs = []
    baseline_costs = []
    for _ in range(repeats):
        our_costs.append(measure(*ours))
        baseline_costs.append(measure(*baseline))
    return summary(our_costs), summary(baseline_costs)


def summary(costs: list[Cost]) -> Cost:
    """Median times, and the highest peak of memory."""
    return Cost(
        seconds=median(cost.seconds for cost in costs),
        processor_seconds=median(cost.processor_seconds for cost in costs),
        megabytes=max(cost.megabytes for cost in costs),
    )


def print_comparison(name: str, ours: Cost, baseline: Cost, outcome: str) -> None:
    print_row(
        name,
        f"{ours.seconds:.2f} s, {ours.megabytes:,.0f} MB",
        f"{baseline.seconds:.2f} s, {baseline.megabytes:,.0f} MB",
        f"{ours.seconds / baseline.seconds:.2f}×",
        f"{ours.processor_seconds / baseline.processor_seconds:.2f}×",
        outcome,
    )


def time_help(repeats: int) -> None:
    ours, baseline = compare([*DRIP, "--help"], [sys.executable, "-c", "import pandas"], repeats)
    met = ours.seconds <= HELP_TARGET * baseline.seconds
    print_comparison("`drip --help`", ours, baseline, verdict(f"≤ {HELP_TARGET}×", met))


def fitted_model(folder: Path, steps: int) -> Path:
    model = folder / "model.drip"
    training = generated(folder / "train.csv", TRAINING_ROWS)
    roles = ["--private", "sex", "--public", "income"]
    settings = ["--lambda1", 20, "--steps", steps, "--seed", 0]
    measure(*DRIP, "fit", training, *roles, *settings, "-o", model)
    return model


def time_apply(folder: Path, model: Path, rows: int, repeats: int) -> None:
    data = generated(folder / "data.csv", rows)
    output = folder / "out.csv"
    apply = [*DRIP, "apply", model, data, "-o", output]
    copy = [sys.executable, "-c", COPY, data, output]
    ours, baseline = compare(apply, copy, repeats)
    data.unlink()
    fast = ours.processor_seconds <= APPLY_TARGET * baseline.processor_seconds
    small = ours.megabytes < MEMORY_TARGET_MB
    outcome = verdict(f"≤ {APPLY_TARGET:g}× the processor time, under 1 GB", fast and small)
    print_comparison(f"`drip apply`, {rows:,} rows", ours, baseline, outcome)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rows", type=int, nargs="+", default=[10**6], metavar="N", help="sizes to time (1000000)")
    add("--repeats", type=int, default=3, metavar="N", help="runs of each side (3)")
    add("--steps", type=int, default=1000, metavar="N", help="training steps (1000)")
    args = parser.parse_args()
    if min(*args.rows, args.repeats, args.steps) < 1:
        parser.error("every number must be 1 or more")

    print_heading("Benchmark", "DRIP", "pandas", "Time", "Processor time", "Target")
    time_help(2 * args.repeats + 1)  # short runs vary more
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = fitted_model(folder, args.steps)
        for rows in args.rows:
            time_apply(folder, model, rows, args.repeats)


if __name__ == "__main__":
    main()
