"""DRIP against dropping the column, fairlearn's CorrelationRemover and LEACE, on the Adult census table.

Sex is private and income is public. Every method is fitted on train.csv and releases test.csv, and one audit
judges them all. Education is a second task, which no method is told about. Needs `pip install ".[peers]"`.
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
import results

DEGREES = ["Bachelors", "Masters", "Prof-school", "Doctorate"]
COLUMNS = {
    "leak": "Leak of sex ↓",
    "legacy_auc": "Income AUC, legacy ↑",
    "legacy_accuracy": "Income accuracy, legacy ↑",
    "second_task_auc": "Degree AUC, retrained ↑",
    "cells_changed": "Cells changed ↓",
}


def read(folder: Path | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    if folder is None and "DRIP_DATA" in os.environ:
        folder = Path(os.environ["DRIP_DATA"]) / "adult"
    if folder is None or not all((folder / name).is_file() for name in ("train.csv", "test.csv")):
        raise DripError(
            "no Adult data. Give --data a folder with train.csv and test.csv, as docs/tables.md describes."
        )
    return pd.read_csv(folder / "train.csv", na_values="?"), pd.read_csv(
        folder / "test.csv", na_values="?"
    )


def linear_erasers(
    train: np.ndarray, male: np.ndarray, test: np.ndarray, test_male: np.ndarray
) -> dict[str, np.ndarray]:
    """Both work on one-hot rows and return real numbers. CorrelationRemover needs the secret at release, too."""
    try:
        import torch
        from concept_erasure import LeaceEraser
        from fairlearn.preprocessing import CorrelationRemover
    except ImportError as error:
        raise DripError(
            f'{error.name} is missing. Install the peers with: pip install ".[peers]"'
        ) from error
    remover = CorrelationRemover(sensitive_feature_ids=[0]).fit(np.column_stack([male, train]))
    eraser = LeaceEraser.fit(torch.from_numpy(train), torch.from_numpy(male.astype(float)))
    return {
        "correlation-remover": remover.transform(np.column_stack([test_male, test])),
        "leace": eraser(torch.from_numpy(test)).numpy(),
    }


def draw(table: results.Results) -> Figure:
    figure = Figure(figsize=(11, 2.8), layout="constrained")
    rows = list(table.runs)
    colours = [{"drip": "#d55e00", "guess": "#999999"}.get(row, "#0072b2") for row in rows]
    for axes, metric in zip(
        figure.subplots(1, 3, sharey=True), ("leak", "legacy_auc", "second_task_auc"), strict=True
    ):
        bars = axes.barh(
            rows, [table.cell(row, metric)["mean"] for row in rows], color=colours, height=0.6
        )
        axes.bar_label(bars, fmt="%.2f", padding=3)
        axes.set(title=COLUMNS[metric], xlim=(0 if metric == "leak" else 0.45, 1.1))
        axes.spines[["top", "right"]].set_visible(False)
    axes.invert_yaxis()
    return figure


def main(args: argparse.Namespace) -> None:
    train, test = (part.head(1500) if args.quick else part for part in read(args.data))
    inputs, rich = train.columns.drop(["sex", "income"]), (test["income"] == ">50K").to_numpy()
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    numbers = (StandardScaler(), make_column_selector(dtype_include="number"))
    encoder = make_column_transformer(numbers, remainder=one_hot).fit(train[inputs])
    known, raw = encoder.transform(train[inputs]), encoder.transform(test[inputs])
    legacy = HistGradientBoostingClassifier(random_state=0).fit(known, train["income"] == ">50K")
    half, degree = len(test) // 2, test["education"].isin(DEGREES).to_numpy()

    def scores(release: pd.DataFrame, encoded: np.ndarray, changed: float) -> dict[str, float]:
        report = audit(test[["sex", *inputs]], release, private="sex")
        second = HistGradientBoostingClassifier(random_state=0).fit(encoded[:half], degree[:half])
        return {
            "leak": report.leak,
            "legacy_auc": roc_auc_score(rich, legacy.predict_proba(encoded)[:, 1]),
            "legacy_accuracy": legacy.score(encoded, rich),
            "second_task_auc": roc_auc_score(
                degree[half:], second.predict_proba(encoded[half:])[:, 1]
            ),
            "cells_changed": changed,
        }

    table = results.Results("adult")
    guess = {
        "leak": 0,
        "legacy_auc": 0.5,
        "legacy_accuracy": np.mean(rich == (train["income"] == ">50K").mode()[0]),
    }
    table.add("guess", {**guess, "second_task_auc": 0.5})
    table.add("drop-the-column", scores(test[inputs], raw, 0))
    male, test_male = ((part["sex"] == "Male").to_numpy() for part in (train, test))
    for name, release in linear_erasers(known, male, raw, test_male).items():
        table.add(
            name,
            scores(
                pd.DataFrame(release).add_prefix("x"), release, np.mean(~np.isclose(release, raw))
            ),
        )
    for seed in range(args.seeds):
        options: dict[str, Any] = {"steps": 5, "lambda1": 20} if args.quick else {}
        sanitizer = TableSanitizer(
            private="sex", public="income", verbose=True, random_state=seed, **options
        )
        rows = sanitizer.fit(train).transform(test[inputs], seed=seed)
        same = (rows == test[inputs]) | (rows.isna() & test[inputs].isna())
        table.add("drip", scores(rows, encoder.transform(rows), 1 - same.to_numpy().mean()))

    text = "## Adult: hide sex, keep income\n\nDropping the column leaves the raw rows. The erasers' cells are one-hot."
    table.write(args, "peers", f"{text}\n\n{table.table(COLUMNS)}")
    results.save_figure(draw(table), args, "peers")


if __name__ == "__main__":
    parser = results.Parser(__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="folder with train.csv and test.csv (DRIP_DATA/adult)",
    )
    results.run(main, parser)
