"""The Adult census table, from a folder with train.csv and test.csv."""

import argparse
import os
from pathlib import Path

import pandas as pd

from drip_tf import DripError


def add_data_option(parser: argparse.ArgumentParser) -> None:
    text = "folder with train.csv and test.csv (DRIP_DATA/adult)"
    parser.add_argument("--data", type=Path, metavar="DIR", help=text)


def read(folder: Path | None, *, rows: int | None = None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training rows and the test rows."""
    if folder is None and "DRIP_DATA" in os.environ:
        folder = Path(os.environ["DRIP_DATA"]) / "adult"
    if folder is None or not all((folder / name).is_file() for name in ("train.csv", "test.csv")):
        raise DripError(
            "no Adult data. Give --data a folder with train.csv and test.csv, "
            "as docs/tables.md describes."
        )
    train = pd.read_csv(folder / "train.csv", na_values="?", nrows=rows)
    test = pd.read_csv(folder / "test.csv", na_values="?", nrows=rows)
    return train, test
