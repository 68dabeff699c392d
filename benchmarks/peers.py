"""DRIP against dropping the column, fairlearn's CorrelationRemover and LEACE, on the Adult table.

Sex is private and income is public. Every method is fitted on train.csv and releases test.csv, and
one audit judges them all. Education is a second task, which no method is told about.
It needs `pip install ".[peers]"`.
"""

import argparse
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from drip_tf import DripError, TableSanitizer, audit

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "reproduce"))
from common import script
from common.results import Results, Scores, save_figure

DEGREES = ["Bachelors", "Masters", "Prof-school", "Doctorate"]
QUICK_ROWS = 1500
COLUMNS = {
    "leak": "Leak of sex ↓",
    "legacy_auc": "Income AUC, legacy ↑",
    "legacy_accuracy": "Income accuracy, legacy ↑",
    "second_task_auc": "Degree AUC, retrained ↑",
    "cells_changed": "Cells changed ↓",
}
COLOURS = {"drip": "#d55e00", "guess": "#999999"}
PEER_COLOUR = "#0072b2"


class Adult:
    """The two tables, their one-hot encoding, and the service's model of income."""

    def __init__(self, train: pd.DataFrame, test: pd.DataFrame) -> None:
        self.train = train
        self.test = test
        self.inputs = train.columns.drop(["sex", "income"])
        numbers = (StandardScaler(), make_column_selector(dtype_include="number"))
        one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        self.encoder = make_column_transformer(numbers, remainder=one_hot)
        self.encoded_train = self.encoder.fit_transform(train[self.inputs])
        self.encoded_test = self.encoder.transform(test[self.inputs])
        self.legacy = HistGradientBoostingClassifier(random_state=0)
        self.legacy.fit(self.encoded_train, is_rich(train))

    def score(self, release: pd.DataFrame, encoded: np.ndarray, changed: float) -> Scores:
        report = audit(self.test[["sex", *self.inputs]], release, private="sex")
        rich = is_rich(self.test)
        return {
            "leak": report.leak,
            "legacy_auc": roc_auc_score(rich, self.legacy.predict_proba(encoded)[:, 1]),
            "legacy_accuracy": self.legacy.score(encoded, rich),
            "second_task_auc": self._degree_auc(encoded),
            "cells_changed": changed,
        }

    def score_guessing(self) -> Scores:
        most_are_rich = is_rich(self.train).mean() > 0.5
        return {
            "leak": 0,
            "legacy_auc": 0.5,
            "legacy_accuracy": np.mean(is_rich(self.test) == most_are_rich),
            "second_task_auc": 0.5,
        }

    def _degree_auc(self, encoded: np.ndarray) -> float:
        """A new model learns from one half of the release, and is scored on the other."""
        half = len(encoded) // 2
        degree = self.test["education"].isin(DEGREES).to_numpy()
        model = HistGradientBoostingClassifier(random_state=0).fit(encoded[:half], degree[:half])
        return roc_auc_score(degree[half:], model.predict_proba(encoded[half:])[:, 1])


def is_rich(rows: pd.DataFrame) -> np.ndarray:
    return (rows["income"] == ">50K").to_numpy()


def is_male(rows: pd.DataFrame) -> np.ndarray:
    return (rows["sex"] == "Male").to_numpy()


def read(folder: Path | None, *, rows: int | None) -> Adult:
    if folder is None and "DRIP_DATA" in os.environ:
        folder = Path(os.environ["DRIP_DATA"]) / "adult"
    if folder is None or not all((folder / name).is_file() for name in ("train.csv", "test.csv")):
        raise DripError(
            "no Adult data. Give --data a folder with train.csv and test.csv, "
            "as docs/tables.md describes."
        )
    train = pd.read_csv(folder / "train.csv", na_values="?", nrows=rows)
    test = pd.read_csv(folder / "test.csv", na_values="?", nrows=rows)
    return Adult(train, test)


def linear_erasers(adult: Adult) -> dict[str, np.ndarray]:
    """Both turn one-hot rows into real numbers. CorrelationRemover reads the secret at release."""
    try:
        import torch
        from concept_erasure import LeaceEraser
        from fairlearn.preprocessing import CorrelationRemover
    except ImportError as error:
        raise DripError(
            f'{error.name} is missing. Install the peers with: pip install ".[peers]"'
        ) from error
    male = is_male(adult.train).astype(float)
    remover = CorrelationRemover(sensitive_feature_ids=[0])
    remover.fit(np.column_stack([male, adult.encoded_train]))
    test_with_secret = np.column_stack([is_male(adult.test), adult.encoded_test])
    eraser = LeaceEraser.fit(torch.from_numpy(adult.encoded_train), torch.from_numpy(male))
    return {
        "correlation-remover": remover.transform(test_with_secret),
        "leace": eraser(torch.from_numpy(adult.encoded_test)).numpy(),
    }


def score_drip(adult: Adult, seed: int, *, quick: bool) -> Scores:
    options: dict[str, Any] = {"steps": 5, "lambda1": 20} if quick else {}
    sanitizer = TableSanitizer(
        private="sex", public="income", verbose=True, random_state=seed, **options
    )
    raw = adult.test[adult.inputs]
    release = sanitizer.fit(adult.train).transform(raw, seed=seed)
    same = (release == raw) | (release.isna() & raw.isna())
    return adult.score(release, adult.encoder.transform(release), 1 - same.to_numpy().mean())


def draw(table: Results) -> Figure:
    figure = Figure(figsize=(11, 2.8), layout="constrained")
    panels = figure.subplots(1, 3, sharey=True)
    rows = list(table.runs)
    colours = [COLOURS.get(row, PEER_COLOUR) for row in rows]
    for axes, metric in zip(panels, ("leak", "legacy_auc", "second_task_auc"), strict=True):
        means = [table.cell(row, metric).mean for row in rows]
        bars = axes.barh(rows, means, color=colours, height=0.6)
        axes.bar_label(bars, fmt="%.2f", padding=3)
        lowest = 0 if metric == "leak" else 0.45
        axes.set(title=COLUMNS[metric], xlim=(lowest, 1.1))
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    return figure


def main(args: argparse.Namespace) -> None:
    adult = read(args.data, rows=QUICK_ROWS if args.quick else None)
    table = Results("adult")
    table.add("guess", adult.score_guessing())
    table.add("drop-the-column", adult.score(adult.test[adult.inputs], adult.encoded_test, 0))
    for name, encoded in linear_erasers(adult).items():
        release = pd.DataFrame(encoded).add_prefix("x")
        changed = np.mean(~np.isclose(encoded, adult.encoded_test))
        table.add(name, adult.score(release, encoded, changed))
    for seed in range(args.seeds):
        table.add("drip", score_drip(adult, seed, quick=args.quick))

    parts = [
        "## Adult: hide sex, keep income",
        "Dropping the column leaves the raw rows. The erasers' cells are one-hot.",
        table.table(COLUMNS),
    ]
    table.write(args, "peers", "\n\n".join(parts))
    save_figure(draw(table), args, "peers")


if __name__ == "__main__":
    parser = script.Parser(__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="folder with train.csv and test.csv (DRIP_DATA/adult)",
    )
    script.run(main, parser)
