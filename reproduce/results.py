"""What every script here shares: its options, and the way its results are printed and written."""

import argparse
import json
import os
import platform
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from matplotlib.figure import Figure

from drip_tf.errors import DripError
from drip_tf.io.atomic import atomic_file, check_output, write_text

FIGURES = Path(__file__).resolve().parent.parent / "figures"
QUICK = "Smoke run (--quick): these figures mean nothing."


class Parser(argparse.ArgumentParser):
    """Has --out, --quick and --seeds, and reports a wrong argument in one line."""

    def __init__(self, description: str | None, *, seeds: int = 1) -> None:
        super().__init__(
            description=description, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        self.add_argument(
            "--out", type=Path, default=FIGURES, metavar="DIR", help="folder to write to (figures/)"
        )
        self.add_argument(
            "--quick", action="store_true", help="a smoke run, written to *_quick files"
        )
        self.add_argument(
            "--seeds", type=count, default=seeds, metavar="N", help=f"runs to average ({seeds})"
        )

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}. See --help.\n")


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number, 1 or more, not {text!r}")
    return int(text)


def run(main: Callable[[argparse.Namespace], None], parser: Parser) -> None:
    """Parse, check the output folder before any work, and turn bad input into exit status 2."""
    args = parser.parse_args()
    warnings.formatwarning = lambda message, *_, **__: f"notice: {message}\n"
    try:
        try:
            args.out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise DripError(
                f"cannot create the folder {args.out}: {error.strerror}. Choose another --out."
            ) from error
        check_output(args.out / "results.json")
        main(args)
    except DripError as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "interrupted\n")


def output(args: argparse.Namespace, stem: str, suffix: str) -> Path:
    """A smoke run never takes the name of a real result."""
    return args.out / f"{stem}{'_quick' if args.quick else ''}{suffix}"


def save_figure(figure: Figure, args: argparse.Namespace, stem: str, *, dpi: int = 130) -> None:
    if args.quick:
        figure.text(0.5, 0.5, QUICK, color="crimson", alpha=0.5, size=18, ha="center", rotation=20)
    with atomic_file(path := output(args, stem, ".png")) as partial:
        figure.savefig(partial, format="png", dpi=dpi, bbox_inches="tight")
    print(f"wrote {path}", file=sys.stderr)


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    names = (
        [line for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    cpu = (
        names[0].partition(":")[2].strip() if names else platform.processor() or platform.machine()
    )
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    tf = sys.modules.get("tensorflow")
    gpus = tf.config.list_physical_devices("GPU") if tf else []
    cards = (
        [tf.config.experimental.get_device_details(gpu).get("device_name", "GPU") for gpu in gpus]
        if tf
        else []
    )
    return ", ".join([cpu, f"{cores} core{'s' * (cores != 1)}", *(cards or ["no GPU"])])


def command() -> str:
    """The command line, without the paths of the machine that it ran on."""
    words = [Path(word).name if os.sep in word else word for word in sys.argv[1:]]
    script = Path(sys.argv[0]).resolve()
    return " ".join(["python", f"{script.parent.name}/{script.name}", *words])


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """Padded, so that it reads in a terminal as well."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in rows]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


@dataclass
class Results:
    """Scores by row and metric, one value per run. `paper` has the paper's figures in the same layout."""

    dataset: str
    paper: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    runs: dict[str, dict[str, list[float]]] = field(default_factory=dict)

    def add(self, row: str, scores: Mapping[str, float]) -> None:
        for metric, value in scores.items():
            self.runs.setdefault(row, {}).setdefault(metric, []).append(float(value))

    def cell(self, row: str, metric: str) -> dict[str, float | None]:
        values = self.runs[row][metric]
        return {
            "mean": round(float(np.mean(values)), 5),
            "std": round(float(np.std(values, ddof=1)), 5) if len(values) > 1 else 0.0,
            "paper": self.paper.get(row, {}).get(metric),
        }

    def table(self, columns: Mapping[str, str], *, rows: Sequence[str] | None = None) -> str:
        """`columns` maps metrics to headings."""

        def text(row: str, metric: str) -> str:
            if metric not in self.runs[row]:
                return ""
            cell = self.cell(row, metric)
            spread = f" ± {cell['std']:.3f}" if len(self.runs[row][metric]) > 1 else ""
            return f"{cell['mean']:.3f}{spread}" + (
                "" if cell["paper"] is None else f" (paper {cell['paper']:g})"
            )

        body = [[row, *(text(row, metric) for metric in columns)] for row in rows or self.runs]
        return markdown_table([["Method", *columns.values()], *body])

    def write(self, args: argparse.Namespace, stem: str, text: str, **extra: Any) -> None:
        """Print `text`, and write it as STEM.md beside STEM.json. `extra` goes into the JSON."""
        header = {
            "dataset": self.dataset,
            "command": command(),
            "hardware": hardware(),
            "seeds": args.seeds,
        }
        text = (
            f"{QUICK}\n\n" * args.quick
            + f"{text}\n\n`{header['command']}` on {header['hardware']}.\n"
        )
        rows = {
            row: {metric: self.cell(row, metric) for metric in scores}
            for row, scores in self.runs.items()
        }
        stored = {**header, "quick": args.quick, **extra, "rows": rows}
        print(text)
        write_text(output(args, stem, ".md"), text)
        write_text(
            output(args, stem, ".json"), json.dumps(stored, indent=1, allow_nan=False) + "\n"
        )
