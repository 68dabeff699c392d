"""Time and memory of a table audit: as it is, with ten times the rows, and ten times the columns.

python benchmarks/audit_scaling.py adult/test.csv --private sex --public income

With `--model` and `--train` it is the informed audit, and only the rows grow.
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
import pandas as pd
from report import print_heading, print_row

from drip_tf import audit, load
from drip_tf.io.tables import read_table

FACTORS = ((1, 1), (10, 1), (1, 10))  # of rows, of columns


class Run(NamedTuple):
    rows: int
    columns: int
    processor_seconds: float
    megabytes: float


def enlarged(table: pd.DataFrame, labels: list[str], rows: int, columns: int) -> pd.DataFrame:
    """New records, not copies, which attackers would spend their time memorising.

    Each column is shuffled among the rows with the same labels. Added columns are shuffled among
    all rows.
    """
    generator = np.random.default_rng(0)
    table = pd.concat([table] * rows).sort_values(labels, ignore_index=True)
    group = table.groupby(labels, dropna=False).ngroup().to_numpy()
    made = {name: table[name].array for name in labels}
    for name in table.columns.drop(labels):
        within_groups = np.lexsort([generator.random(len(table)), group])
        made[name] = table[name].array.take(within_groups)
        for copy in range(1, columns):
            made[f"{name} {copy}"] = made[name].take(generator.permutation(len(table)))
    return pd.DataFrame(made).sample(frac=1, random_state=0, ignore_index=True)


def measure(args: argparse.Namespace, rows: int, columns: int) -> Run:
    labels = [args.private, args.public]
    raw = enlarged(read_table(args.table).frame, labels, rows, columns)
    release = raw.drop(columns=labels)
    informed = {}
    if args.model:
        sanitizer = load(args.model)
        release = sanitizer.transform(raw)
        train = enlarged(read_table(args.train).frame, labels, rows, columns)
        informed = {"sanitizer": sanitizer, "train": train}
    start = time.process_time()
    audit(raw, release, private=args.private, public=args.public, **informed)
    seconds = time.process_time() - start
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit
    return Run(len(release), len(release.columns), seconds, peak / 2**20)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table")
    parser.add_argument("--private", required=True)
    parser.add_argument("--public", required=True)
    parser.add_argument("--model")
    parser.add_argument("--train")
    args = parser.parse_args()
    print_heading("Rows", "Columns", "CPU seconds", "Time ratio", "Peak MB")
    first_seconds = None
    for factors in FACTORS[:2] if args.model else FACTORS:
        # Each size gets a process of its own, since peak memory never falls.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            run = pool.submit(measure, args, *factors).result()
        first_seconds = first_seconds or run.processor_seconds
        print_row(
            f"{run.rows:,}",
            str(run.columns),
            f"{run.processor_seconds:.0f}",
            f"{run.processor_seconds / first_seconds:.1f}×",
            f"{run.megabytes:,.0f}",
        )


if __name__ == "__main__":
    main()
