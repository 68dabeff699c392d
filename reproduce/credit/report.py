"""The paper's figures for Table III, and the files that set ours beside them."""

import argparse

from common.results import Results, Scores, save_figure

from credit.folds import Case
from credit.plots import table_figure

_PAPER_COLUMNS = {
    "age_max_corr": "Age max. corr.",
    "age_mae": "Age MAE",
    "credit_loss": "Credit loss",
    "credit_accuracy": "Credit accuracy",
}
_PAPER = {
    1: {
        "raw": (0.85, 0.14, 0.52, 0.78),
        "drip-max-1": (0.79, 0.21, 0.56, 0.772),
        "drip-max-4": (0.58, 0.33, 0.61, 0.711),
        "vfae": (0.81, 0.18, 0.62, 0.72),
        "dca": (0.56, 0.34, 0.65, 0.699),
    },
    2: {
        "raw": (0.85, 0.14, 0.52, 0.78),
        "drip-max-1": (0.83, 0.15, 0.61, 0.732),
        "drip-max-2": (0.82, 0.16, 0.63, 0.697),
        "vfae": (0.82, 0.15, 0.60, 0.746),
        "dpca": (0.81, 0.16, 0.59, 0.76),
    },
}
HEADLINE = {
    1: {
        "leak": "Age leak ↓",
        "credit_auc": "Credit AUC, retrained ↑",
        "legacy_credit_auc": "Credit AUC, legacy ↑",
    },
    2: {
        "leak": "Credit leak ↓",
        "age_mae": "Age MAE, retrained ↓",
        "legacy_age_mae": "Age MAE, legacy ↓",
    },
}


def paper_figures(case: Case) -> dict[str, Scores]:
    rows = _PAPER[case.number]
    return {row: dict(zip(_PAPER_COLUMNS, rows[row], strict=True)) for row in rows}


def write_table(table: Results, case: Case, args: argparse.Namespace) -> None:
    lambdas = {row: runs["lambda1"] for row, runs in table.runs.items() if "lambda1" in runs}
    choices = [f"{table.name(row)}: {_listed(chosen)}" for row, chosen in lambdas.items()]
    parts = [
        f"## Table III, case {case.number}: {case.private} is private, {case.public} is public",
        f"Mean ± deviation over {args.seeds} fold(s) of 800 training and 200 test rows. "
        "The leak is that of the strongest informed attacker, who holds the sanitizer: 0 is "
        "guessing, 1 is fully revealed. Likeness is the mean correlation of a released column "
        "with the raw one.",
        table.table({**HEADLINE[case.number], "likeness": "Likeness ↑"}),
        "The paper's columns, on test rows with retrained models:",
        table.table(_PAPER_COLUMNS),
    ]
    if choices:
        parts.append(f"Each fold's training rows chose λ1. {'. '.join(choices)}.")
    if args.ablation:
        parts += [
            "Fig. 4's estimate of the maximal correlation with age, on the estimator's own "
            "training rows. It counts what a network memorises:",
            table.table({"age_max_corr_in_sample": "Max. corr., in sample"}),
        ]
    stem = f"table3_case{case.number}" + ("_partial" if args.methods else "")
    table.write(args, stem, "\n\n".join(parts), threat_model="informed", lambda1=lambdas)
    save_figure(table_figure(table, case), args, stem)


def _listed(values: list[float]) -> str:
    return ", ".join(f"{value:g}" for value in values)
