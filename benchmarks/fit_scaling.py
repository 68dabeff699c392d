"""Time and memory of `drip fit`: at Adult's size, ten times its rows and ten times its columns.

The rows are generated. Each fit has the default settings, so its search and its audit count.
"""

import argparse
import tempfile
from pathlib import Path

from census import generated
from processes import DRIP, measure
from report import print_heading, print_row

ROWS = 32_561
OPTIONS = ["--private", "sex", "--public", "income", "--seed", 0]


def widen(source: Path, target: Path, times: int) -> Path:
    """Put several records' inputs side by side, with the first one's secret and label."""
    header, *lines = source.read_text().splitlines()
    *input_names, private, public = header.split(",")
    names = []
    for copy in range(times):
        names += [f"{name}_{copy}" for name in input_names]
    records = [line.rsplit(",", 2) for line in lines]
    with target.open("w") as file:
        print(*names, private, public, sep=",", file=file)
        for index, (_, secret, label) in enumerate(records):
            inputs = [records[index - copy][0] for copy in range(times)]
            print(*inputs, secret, label, sep=",", file=file)
    return target


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print_heading("Table", "Time", "Processor time", "Peak memory")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        base = generated(folder / "base.csv", ROWS)
        tables = {
            f"{ROWS:,} rows, 13 inputs": base,
            f"{10 * ROWS:,} rows, 13 inputs": generated(folder / "long.csv", 10 * ROWS),
            f"{ROWS:,} rows, 130 inputs": widen(base, folder / "wide.csv", 10),
        }
        for label, path in tables.items():
            cost = measure(*DRIP, "fit", path, *OPTIONS, "-o", folder / "model.drip")
            print_row(
                label,
                f"{cost.seconds:.0f} s",
                f"{cost.processor_seconds:.0f} s",
                f"{cost.megabytes:,.0f} MB",
            )


if __name__ == "__main__":
    main()
