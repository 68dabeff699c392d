"""Scores by row and metric, and the .md, .json and .png files that they are written to."""

import argparse
import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from matplotlib.figure import Figure

from common import provenance
from drip_tf.errors import DripError
from drip_tf.io.atomic import atomic_file, write_text

QUICK = "Smoke run (--quick): these figures mean nothing."
Scores = dict[str, float]


class Cell(NamedTuple):
    """One metric of one row, over the runs."""

    mean: float
    std: float
    paper: float | None


@dataclass
class Results:
    """`runs` has one value per run, by row and metric. `paper` has the paper's figures.

    `names` has the rows' plain names, for tables and plots. `earlier` has the cells of rows that
    were read from a file, and not run again.
    """

    dataset: str
    paper: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    runs: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    names: Mapping[str, str] = field(default_factory=dict)
    earlier: dict[str, dict[str, Cell]] = field(default_factory=dict)

    @classmethod
    def of_json(cls, stored: Mapping[str, Any]) -> Self:
        earlier = {}
        for row, cells in stored["rows"].items():
            earlier[row] = {metric: Cell(**cell) for metric, cell in cells.items()}
        return cls(stored["dataset"], names=stored.get("names", {}), earlier=earlier)

    @property
    def rows(self) -> list[str]:
        return list(dict.fromkeys([*self.earlier, *self.runs]))

    def metrics(self, row: str) -> list[str]:
        return list(self.runs[row] if row in self.runs else self.earlier[row])

    def name(self, row: str) -> str:
        return self.names.get(row, row)

    def add(self, row: str, scores: Mapping[str, float]) -> None:
        metrics = self.runs.setdefault(row, {})
        for metric, value in scores.items():
            metrics.setdefault(metric, []).append(float(value))

    def cell(self, row: str, metric: str) -> Cell:
        if row not in self.runs:
            return self.earlier[row][metric]
        values = self.runs[row][metric]
        deviation = np.std(values, ddof=1) if len(values) > 1 else 0.0
        return Cell(
            mean=round(float(np.mean(values)), 5),
            std=round(float(deviation), 5),
            paper=self.paper.get(row, {}).get(metric),
        )

    def text(self, row: str, metric: str, *, digits: int = 3) -> str:
        """Such as "0.748 ± 0.012 (paper 0.772)", or nothing if the row lacks the metric."""
        if metric not in self.metrics(row):
            return ""
        cell = self.cell(row, metric)
        text = f"{cell.mean:.{digits}f}"
        if cell.std:
            text += f" ± {cell.std:.{digits}f}"
        if cell.paper is not None:
            text += f" (paper {cell.paper:g})"
        return text

    def table(self, columns: Mapping[str, str], *, rows: Sequence[str] | None = None) -> str:
        """`columns` maps metrics to headings."""
        lines = [["Method", *columns.values()]]
        for row in rows or self.rows:
            cells = [self.text(row, metric) for metric in columns]
            lines.append([self.name(row), *cells])
        return markdown_table(lines)

    def print_row(self, row: str, columns: Mapping[str, str]) -> None:
        """Show a row as soon as it is done, on standard error, ahead of the whole table."""
        shown = [metric for metric in columns if metric in self.metrics(row)]
        cells = [f"{columns[metric]} {self.text(row, metric)}" for metric in shown]
        print(f"{self.name(row)}: {'; '.join(cells)}", file=sys.stderr, flush=True)

    def write(self, args: argparse.Namespace, stem: str, text: str, **extra: object) -> None:
        """Print `text`, and write it as STEM.md beside STEM.json. `extra` goes into the JSON."""
        command = provenance.command()
        hardware = provenance.hardware()
        text = f"{text}\n\n`{command}` on {hardware}.\n"
        if args.quick:
            text = f"{QUICK}\n\n{text}"
        stored = {
            "dataset": self.dataset,
            "command": command,
            "hardware": hardware,
            "seeds": args.seeds,
            "quick": args.quick,
            **extra,
            "names": {row: self.name(row) for row in self.rows},
            "rows": {row: self._stored_row(row) for row in self.rows},
        }
        print(text)
        write_text(output_path(args, stem, ".md"), text)
        as_json = json.dumps(stored, indent=1, allow_nan=False)
        write_text(output_path(args, stem, ".json"), as_json + "\n")

    def _stored_row(self, row: str) -> dict[str, object]:
        return {metric: self.cell(row, metric)._asdict() for metric in self.metrics(row)}


def read_json(path: Path) -> dict[str, Any]:
    try:
        return json.loads(path.read_text("utf-8"))
    except (OSError, ValueError) as error:
        raise DripError(f"cannot read the results in {path}. Run their script first.") from error


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading. Cells are padded, so that it reads in a terminal as well."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rule = ["-" * width for width in widths]
    lines = []
    for row in [rows[0], rule, *rows[1:]]:
        cells = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def save_figure(figure: Figure, args: argparse.Namespace, stem: str, *, dpi: int = 130) -> None:
    if args.quick:
        figure.text(0.5, 0.5, QUICK, color="crimson", alpha=0.5, size=18, ha="center", rotation=20)
    path = output_path(args, stem, ".png")
    with atomic_file(path) as partial:
        figure.savefig(partial, format="png", dpi=dpi, bbox_inches="tight")
    print(f"wrote {path}", file=sys.stderr)


def output_path(args: argparse.Namespace, stem: str, suffix: str) -> Path:
    """A smoke run never takes the name of a real result."""
    name = f"{stem}_quick" if args.quick else stem
    return args.out / f"{name}{suffix}"
