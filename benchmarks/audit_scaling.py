"""Time and memory of a table audit at a table's own size, at ten times its rows and at ten times its columns.

python benchmarks/audit_scaling.py adult/test.csv --private sex --public income
"""

import argparse
import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

from drip_tf import audit
from drip_tf.io.tables import read_table


def enlarged(table: pd.DataFrame, labels: list[str], rows: int, columns: int) -> pd.DataFrame:
    """New records, not copies, which attackers would spend their time memorising.

    Each column is shuffled among the rows with the same labels. Added columns are shuffled among all rows.
    """
    generator = np.random.default_rng(0)
    table = pd.concat([table] * rows).sort_values(labels, ignore_index=True)
    group, made = (
        table.groupby(labels, dropna=False).ngroup().to_numpy(),
        {name: table[name].array for name in labels},
    )
    for name in table.columns.drop(labels):
        made[name] = table[name].array.take(np.lexsort([generator.random(len(table)), group]))
        made |= {
            f"{name} {n}": made[name].take(generator.permutation(len(table)))
            for n in range(1, columns)
        }
    return pd.DataFrame(made).sample(frac=1, random_state=0, ignore_index=True)


def measure(
    path: str, private: str, public: str, rows: int, columns: int
) -> tuple[tuple[int, int], float, float]:
    raw = enlarged(read_table(path).frame, [private, public], rows, columns)
    release, start = raw.drop(columns=[private, public]), time.process_time()
    audit(raw, release, private=private, public=public)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if sys.platform == "darwin" else 1024
    )
    return release.shape, time.process_time() - start, peak / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table")
    parser.add_argument("--private", required=True)
    parser.add_argument("--public", required=True)
    args = parser.parse_args()
    print("| Rows | Columns | CPU seconds | Time ratio | Peak MB |\n|---|---|---|---|---|")
    first = None
    for factors in ((1, 1), (10, 1), (1, 10)):
        # A process for each size, since peak memory never falls.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            shape, seconds, peak = pool.submit(
                measure, args.table, args.private, args.public, *factors
            ).result()
        first = first or seconds
        print(
            f"| {shape[0]:,} | {shape[1]} | {seconds:.0f} | {seconds / first:.1f}× | {peak:,.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
