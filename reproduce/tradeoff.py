"""Privacy against utility on German credit: a curve over λ1 for each privacy term.

The game is that of Table III. It trains faster here (rate 0.003, 1,000 steps), since there are many
points. The baselines are single points.
"""

import argparse

from common import script
from common.results import Results, save_figure
from credit.folds import CASES, COLUMNS, Case, folds
from credit.plots import UTILITY, trade_off_figure
from credit.scoring import score, score_guessing

from drip_tf.progress import progress

LAMBDAS = (0.1, 1.0, 10.0)
TERMS = {
    "variational": "variational (eq. 7)",
    "maxcorr": "max. corr., Proposition 1",
    "maxcorr2": "max. corr., Proposition 2",
    "ace": "max. corr., ACE",
    "kernel": "max. corr., kernel (η·M)",
    "hsic": "HSIC (normalised)",
}


def run_case(case: Case, table: Results, args: argparse.Namespace) -> None:
    from credit import methods  # loads TensorFlow, which --help and a wrong argument do without

    from drip_tf.networks.dense import mlp
    from drip_tf.objectives.choice import privacy_term

    rows: dict[str, methods.Method] = {"raw": methods.raw}
    rows["dca" if case.number == 1 else "dpca"] = methods.compressive
    rows["vfae"] = methods.vfae(case, steps=2 if args.quick else 4000)
    discrete = case.private == "credit"
    for name in ["hsic"] if args.quick else TERMS:
        if name == "ace" and not discrete:
            continue
        term = privacy_term(
            name,
            lambda outputs: mlp(COLUMNS, outputs, batch_norm=True, seed=1),
            width=1,
            discrete=discrete,
            seed=2,
        )
        steps = 2 if args.quick else 1000
        game = methods.Replayable(methods.printed_game(case, term), learning_rate=3e-3, steps=steps)
        for lambda1 in LAMBDAS:
            rows[f"{name}-{lambda1:g}"] = methods.drip(game, lambda1)

    with progress(f"Trade-off, case {case.number}", args.seeds * len(rows)) as advance:
        for fold in folds(case, args.seeds):
            table.add(f"case{case.number}/guess", score_guessing(fold))
            for name, method in rows.items():
                table.add(f"case{case.number}/{name}", score(fold, method(fold)))
                advance(1)


def main(args: argparse.Namespace) -> None:
    if args.quick:
        args.seeds = 1
    table = Results("german-credit")
    parts = [
        "## Privacy against utility on German credit",
        f"A row is a privacy term and its λ1. Models are retrained, on {args.seeds} of the folds.",
    ]
    for case in CASES.values():
        run_case(case, table, args)
        rows = [row for row in table.runs if row.startswith(f"case{case.number}/")]
        parts.append(table.table({"leak": "Leak", case.utility: UTILITY[case.utility]}, rows=rows))
    table.write(args, "tradeoff", "\n\n".join(parts))
    save_figure(trade_off_figure(table, TERMS, LAMBDAS), args, "tradeoff")


if __name__ == "__main__":
    script.run(main, script.Parser(__doc__, seeds=3))
