"""Processor time of `transform_record`, beside that of a DataFrame of one row and back."""

import argparse
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from census import generate
from report import print_heading, print_row, verdict

from drip_tf import DripWarning, TableSanitizer

Record = dict[Any, Any]

TARGET = 0.4
RECORDS = 200  # in a turn
TURNS = 15
TRAINING_ROWS = 5000
STEPS = 100  # the networks' sizes, and so the time, do not depend on how long they train
KEY = bytes(range(32))


def census_rows() -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        generate(path, TRAINING_ROWS)
        return pd.read_csv(path, na_values="?")


def microseconds(sides: list[Callable[[Record], object]], records: list[Record]) -> list[float]:
    """Each side's median for one record. They take turns."""
    times: list[list[float]] = [[] for _ in sides]
    for _ in range(TURNS):
        for side, own in zip(sides, times, strict=True):
            start = time.process_time()
            for record in records:
                side(record)
            own.append((time.process_time() - start) / len(records) * 1e6)
    return [statistics.median(own) for own in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", help="a model to time, in place of one fitted here")
    parser.add_argument("rows", nargs="?", help="a CSV file of rows for that model")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", DripWarning)
    if arguments.model is None:
        rows = census_rows()
        sanitizer = TableSanitizer(
            private="sex", public="income", method="chain", lambda1=20, steps=STEPS, random_state=0
        ).fit(rows)
    elif arguments.rows is None:
        parser.error("a model needs a file of rows")
    else:
        rows = pd.read_csv(arguments.rows, na_values="?")
        sanitizer = TableSanitizer.load(arguments.model)
    inputs = [name for name, column in sanitizer.columns_.items() if column.levels]
    records = rows[inputs].head(RECORDS).assign(person=lambda rows: rows.index).to_dict("records")

    sides: dict[str, Callable[[Record], object]] = {
        "By content": sanitizer.transform_record,
        "By person": lambda record: sanitizer.transform_record(record, key=KEY, groups="person"),
    }
    plain, *ours = microseconds(
        [lambda record: pd.DataFrame([record]).to_dict("records"), *sides.values()], records
    )
    print_heading("Noise", "`transform_record`", "DataFrame and back", "Ratio", "Target")
    for name, own in zip(sides, ours, strict=True):
        met = verdict(f"≤ {TARGET:g}×", own <= TARGET * plain)
        print_row(name, f"{own:.0f} µs", f"{plain:.0f} µs", f"{own / plain:.2f}×", met)


if __name__ == "__main__":
    main()
