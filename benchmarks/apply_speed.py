"""`drip apply` against `pandas.read_csv` then `to_csv`, and `drip --help` against `import pandas`.

Each is timed as a whole process, start-up included, and the two sides take turns. The rows are generated, with the
15 columns, types and numbers of categories of the Adult census table. Needs Linux or macOS, for peak memory.
"""

import argparse
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

APPLY_TARGET, MEMORY_TARGET_MB, HELP_TARGET = 2.0, 1000, 1.5
DRIP = [sys.executable, "-m", "drip_tf"]
COPY = "import sys, pandas; pandas.read_csv(sys.argv[1]).to_csv(sys.argv[2], index=False)"
CATEGORIES = {
    **{"workclass": 8, "education": 16, "marital_status": 7, "occupation": 14},
    **{"relationship": 6, "race": 5, "native_country": 41},
}
_BLOCK = 200_000


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float


def generate(path: Path, rows: int) -> None:
    import numpy as np
    import pandas as pd

    generator = np.random.default_rng(rows)
    for start in range(0, rows, _BLOCK):
        size = min(_BLOCK, rows - start)
        male, age = (
            generator.random(size) < 0.67,
            generator.gamma(3, 7, size).astype(int).clip(0, 73) + 17,
        )
        frame = pd.DataFrame({"age": age, "fnlwgt": generator.lognormal(12, 0.6, size).astype(int)})
        for name, count in CATEGORIES.items():
            words = np.array([f"{name[:7].title()}-{index}" for index in range(count)])
            frame[name] = words[(generator.geometric(2 / count, size) + male) % count]
        for name in ("workclass", "occupation", "native_country"):
            frame.loc[generator.random(size) < 0.04, name] = "?"
        frame["education_num"] = generator.binomial(15, 0.6, size) + 1
        for name in ("capital_gain", "capital_loss"):
            frame[name] = np.where(
                generator.random(size) < 0.08, generator.integers(1, 120, size) * 83, 0
            )
        frame["hours_per_week"] = generator.normal(37 + 5 * male, 12).clip(1, 99).astype(int)
        frame["sex"] = np.where(male, "Male", "Female")
        frame["income"] = np.where(
            generator.normal(age + 4 * frame["education_num"], 15) > 92, ">50K", "<=50K"
        )
        frame.to_csv(path, mode="a", header=start == 0, index=False)


def generated(path: Path, rows: int) -> Path:
    """In a process of its own, because a child's peak memory starts from that of its parent."""
    process = multiprocessing.get_context("spawn").Process(target=generate, args=(path, rows))
    process.start()
    process.join()
    return path


def measure(*command: object) -> Cost:
    with tempfile.TemporaryFile() as log:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()}")
    return Cost(
        seconds,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3),
    )


def compare(ours: list[object], baseline: list[object], repeats: int) -> tuple[Cost, Cost]:
    """Median times, and the highest peak of memory."""

    def summary(costs: tuple[Cost, ...]) -> Cost:
        seconds, processor_seconds, megabytes = zip(*costs, strict=True)
        return Cost(
            statistics.median(seconds), statistics.median(processor_seconds), max(megabytes)
        )

    first, second = zip(
        *((measure(*ours), measure(*baseline)) for _ in range(repeats)), strict=True
    )
    return summary(first), summary(second)


def row(name: str, ours: Cost, baseline: Cost, target: str, met: bool) -> None:
    cells = [f"{cost.seconds:.2f} s, {cost.megabytes:,.0f} MB" for cost in (ours, baseline)]
    ratios = f"{ours.seconds / baseline.seconds:.2f}× | {ours.processor_seconds / baseline.processor_seconds:.2f}×"
    print(
        f"| {name} | {' | '.join(cells)} | {ratios} | {target}: {'met' if met else 'missed'} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rows",
        type=int,
        nargs="+",
        default=[1_000_000],
        metavar="N",
        help="sizes to time (1000000)",
    )
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="runs of each side (3)")
    parser.add_argument(
        "--steps", type=int, default=100, metavar="N", help="training steps in each round (100)"
    )
    args = parser.parse_args()
    if min(*args.rows, args.repeats, args.steps) < 1:
        parser.error("every number must be 1 or more")

    print(
        "| Benchmark | DRIP | pandas | Time | Processor time | Target |\n|---|---|---|---|---|---|"
    )
    ours, baseline = compare(
        [*DRIP, "--help"], [sys.executable, "-c", "import pandas"], 2 * args.repeats + 1
    )
    row(
        "`drip --help`",
        ours,
        baseline,
        f"≤ {HELP_TARGET}×",
        ours.seconds <= HELP_TARGET * baseline.seconds,
    )
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, output, training = (
            folder / "model.drip",
            folder / "out.csv",
            generated(folder / "train.csv", 5_000),
        )
        roles = ["--private", "sex", "--public", "income"]
        measure(
            *DRIP,
            "fit",
            training,
            *roles,
            "--lambda1",
            20,
            "--steps",
            args.steps,
            "--seed",
            0,
            "-o",
            model,
        )
        for rows in args.rows:
            data = generated(folder / "data.csv", rows)
            apply = [*DRIP, "apply", model, data, "-o", output]
            ours, baseline = compare(
                apply, [sys.executable, "-c", COPY, data, output], args.repeats
            )
            met = (
                ours.seconds <= APPLY_TARGET * baseline.seconds
                and ours.megabytes < MEMORY_TARGET_MB
            )
            row(
                f"`drip apply`, {rows:,} rows",
                ours,
                baseline,
                f"≤ {APPLY_TARGET:g}×, under 1 GB",
                met,
            )
            data.unlink()


if __name__ == "__main__":
    main()
