"""Table III: DRIP-Max against VFAE, DCA and DPCA on German credit.

Case 1 hides age and keeps the credit score. Case 2 hides the credit score and keeps age.
"""

import argparse
import warnings

import results
from credit_plot import draw_rows
from credit_scoring import CASES, folds, score, score_guessing
from matplotlib.figure import Figure

from drip_tf import DripWarning
from drip_tf.progress import progress

# The paper's age max. corr., age MAE, credit loss and credit accuracy.
PAPER = {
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
PAPER_COLUMNS = {
    "age_max_corr": "Age max. corr.",
    "age_mae": "Age MAE",
    "credit_loss": "Credit loss",
    "credit_accuracy": "Credit accuracy",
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
LAMBDAS = {1: (1, 4), 2: (1, 2)}


def run_case(case: int, args: argparse.Namespace) -> None:
    import credit_methods as methods  # loads TensorFlow, which --help and a wrong argument do without

    steps, short = (20, 20) if args.quick else (6000, 2000)
    game = methods.Replayable(methods.drip_game(case), learning_rate=1e-4, steps=steps)
    rows = {
        "raw": methods.raw,
        **{f"drip-max-{lambda1}": methods.drip(game, lambda1) for lambda1 in LAMBDAS[case]},
        "vfae": methods.vfae(case, 2 * short),
        "dca" if case == 1 else "dpca": methods.compressive,
        "drip-tuned": methods.tuned(case, 2 if args.quick else None),
    }
    paper = {
        row: dict(zip(PAPER_COLUMNS, figures, strict=True)) for row, figures in PAPER[case].items()
    }
    table = results.Results("german-credit", paper)
    with progress(f"Table III, case {case}", args.seeds * len(rows)) as advance:
        for fold in folds(case, args.seeds):
            table.add("guess", score_guessing(fold))
            for name, method in rows.items():
                release = method(fold)
                in_sample = methods.in_sample_correlation(fold, release, short)
                table.add(name, {**score(fold, release), "age_max_corr_in_sample": in_sample})
                advance(1)

    order = ["raw", "guess", *list(rows)[1:]]
    table.runs = {row: table.runs[row] for row in order}
    private, public = CASES[case]
    text = [
        f"## Table III, case {case}: {private} is private, {public} is public",
        f"Mean ± deviation over {args.seeds} fold(s) of 800 training and 200 test rows. The leak is that of the "
        "strongest attacker retrained on the release: 0 is guessing, 1 is fully revealed. `drip-tuned` is this "
        "project's recipe, not the paper's.",
        table.table(HEADLINE[case]),
        "The paper's columns, on test rows with retrained models. The last is scored on the estimator's own "
        "training rows, so it counts what a network memorises.",
        table.table({**PAPER_COLUMNS, "age_max_corr_in_sample": "Max. corr., in sample"}),
    ]
    table.write(args, f"table3_case{case}", "\n\n".join(text))
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    draw_rows(figure, table, case)
    results.save_figure(figure, args, f"table3_case{case}")


def main(args: argparse.Namespace) -> None:
    args.seeds = 1 if args.quick else args.seeds
    # TableSanitizer warns that 800 rows cannot prove its limit. The table's own test rows are the judge here.
    warnings.simplefilter("ignore", DripWarning)
    for case in [args.case] if args.case else CASES:
        run_case(case, args)


if __name__ == "__main__":
    parser = results.Parser(__doc__, seeds=5)
    parser.add_argument("--case", type=int, choices=list(CASES), help="run one case (both)")
    results.run(main, parser)
