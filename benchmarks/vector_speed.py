"""`drip fit` of embeddings with a task, and `drip apply` against NumPy loading and saving them.

Each is timed as a whole process. It needs Linux or macOS, and 5 GB of disk for a million vectors.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from apply_speed import compare, print_comparison
from processes import DRIP, measure
from report import print_heading, verdict

FIT_TARGET = 60  # processor seconds
APPLY_TARGET = 3
COPY = "import sys, numpy; numpy.save(sys.argv[2], numpy.load(sys.argv[1]))"


def write_many(path: Path, like: np.ndarray, rows: int) -> None:
    """Blends of two real vectors each, so that no two are equal."""
    generator = np.random.default_rng(0)
    many = np.lib.format.open_memmap(path, "w+", "float32", (rows, like.shape[1]))
    for block in np.array_split(many, max(rows // 10_000, 1)):
        first, second = like[generator.integers(len(like), size=(2, len(block)))]
        block[:] = first + generator.random((len(block), 1)) / 10 * (second - first)
    many.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="an .npz file with the arrays embedding, private, task and person")
    add("--rows", type=int, default=10**6, metavar="N", help="vectors to release (1000000)")
    add("--repeats", type=int, default=3, metavar="N", help="runs of each side (3)")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        model, data, output = (Path(folder, name) for name in ("m.drip", "in.npy", "out.npy"))
        roles = ["--private", "private", "--public", "task", "--groups", "person"]
        seconds = measure(*DRIP, "fit", args.data, *roles, "-o", model).processor_seconds
        outcome = verdict(f"≤ {FIT_TARGET} s", seconds <= FIT_TARGET)
        print(f"`drip fit` took {seconds:.0f} processor seconds. {outcome}\n")

        write_many(data, np.load(args.data)["embedding"], args.rows)
        apply = [*DRIP, "apply", model, data, "-o", output]
        ours, baseline = compare(apply, [sys.executable, "-c", COPY, data, output], args.repeats)
        outcome = verdict(f"≤ {APPLY_TARGET}×", ours.seconds <= APPLY_TARGET * baseline.seconds)
        print_heading("Benchmark", "DRIP", "NumPy", "Time", "Processor time", "Target")
        print_comparison(f"`drip apply`, {args.rows:,} vectors", ours, baseline, outcome)


if __name__ == "__main__":
    main()
