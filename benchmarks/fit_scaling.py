"""Time and memory of `drip fit` and `drip apply`: on a table, and at ten times its rows or columns.

The rows are generated. Each fit has the default settings, so its search and its audit count.
"""

import argparse
import json
import tempfile
import zipfile
from pathlib import Path

from census import generated
from processes import DRIP, Cost, measure
from report import print_heading, print_row

ADULT_ROWS = 32_561
APPLIED_ROWS = 100_000
INPUTS = 13
SHAPES = {"base": (1, 1), "long": (10, 1), "wide": (1, 10)}  # times the rows, and the columns
OPTIONS = ["--private", "sex", "--public", "income", "--seed", 0]
LIMIT_MISSED = 3  # the exit status of a fit that still wrote its model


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


def table(path: Path, rows: int, widths: int) -> Path:
    generated(path, rows)
    return widen(path, path, widths) if widths > 1 else path


def cells_of(cost: Cost) -> str:
    return f"{cost.seconds:.0f} s, {cost.processor_seconds:.1f} s, {cost.megabytes:,.0f} MB"


def time_shape(folder: Path, rows: int, lengths: int, widths: int) -> None:
    model = folder / "model.drip"
    training = table(folder / "train.csv", lengths * rows, widths)
    fit = measure(*DRIP, "fit", training, *OPTIONS, "-o", model, also_fine=LIMIT_MISSED)
    data = table(folder / "data.csv", lengths * APPLIED_ROWS, widths)
    apply = measure(*DRIP, "apply", model, data, "--max-leak", 1, "-o", folder / "out.csv")
    with zipfile.ZipFile(model) as archive:
        manifest = json.loads(archive.read("manifest.json"))
    print_row(
        str(widths * INPUTS),
        f"{lengths * rows:,}",
        f"{manifest['core']}, {len(manifest['search'])}",
        cells_of(fit),
        f"{lengths * APPLIED_ROWS:,}",
        cells_of(apply),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rows", type=int, default=ADULT_ROWS, metavar="N", help="to fit, in the base (32561)")
    add("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES), help="to time (all)")
    args = parser.parse_args()
    costs = "time, processor time, memory"
    print_heading(
        "Inputs", "Rows fitted", "Method, trials", f"`fit`: {costs}", "Rows applied", "`apply`"
    )
    for shape in args.shapes:
        with tempfile.TemporaryDirectory() as name:
            time_shape(Path(name), args.rows, *SHAPES[shape])


if __name__ == "__main__":
    main()
