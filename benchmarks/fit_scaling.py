"""Time and memory of `drip fit` at Adult's size, at ten times its rows, and at ten times its columns.

The rows are generated. λ1 is fixed, so that every size plays the same number of rounds.
"""

import argparse
import tempfile
from pathlib import Path

from apply_speed import DRIP, generated, measure

ROWS = 32_561


def widen(source: Path, target: Path, times: int) -> Path:
    """Put several records' inputs side by side, with the first one's secret and label."""
    header, *lines = (line.rsplit(",", 2) for line in source.read_text().splitlines())
    names = [f"{name}_{copy}" for copy in range(times) for name in header[0].split(",")]
    with target.open("w") as file:
        print(*names, *header[1:], sep=",", file=file)
        for index, line in enumerate(lines):
            print(*(lines[index - copy][0] for copy in range(times)), *line[1:], sep=",", file=file)
    return target


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| Table | Time | Processor time | Peak memory |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        base = generated(folder / "base.csv", ROWS)
        tables = {
            f"{ROWS:,} rows, 13 inputs": base,
            f"{10 * ROWS:,} rows, 13 inputs": generated(folder / "long.csv", 10 * ROWS),
            f"{ROWS:,} rows, 130 inputs": widen(base, folder / "wide.csv", 10),
        }
        for label, path in tables.items():
            options = ["--private", "sex", "--public", "income", "--lambda1", 20, "--seed", 0]
            cost = measure(*DRIP, "fit", path, *options, "-o", folder / "model.drip")
            figures = (
                f"{cost.seconds:.0f} s | {cost.processor_seconds:.0f} s | {cost.megabytes:,.0f} MB"
            )
            print(f"| {label} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
