"""Privacy against utility on German credit: a curve over λ1 for each privacy term.

The game is that of Table III's `drip-max-legacy`. The baselines are single points.
"""

import argparse

from common import script
from common.results import Results, save_figure
from credit.folds import CASES, Case, folds
from credit.informed import InformedAttacker
from credit.plots import UTILITY, trade_off_figure
from credit.scoring import score_briefly, score_guessing

from drip_tf.progress import progress

# There are many points, so each gets half of Table III's steps and the attacker of `fit`'s search.
STEPS = 500
ATTACKER_ROUNDS = 2
QUICK_STEPS = 100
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

    rows: dict[str, methods.Method] = {"raw": methods.raw}
    rows["dca" if case.number == 1 else "dpca"] = methods.compressive
    rows["vfae"] = methods.vfae(steps=QUICK_STEPS if args.quick else 4000)
    for term in ["hsic"] if args.quick else TERMS:
        if term == "ace" and case.private == "age":  # it needs a secret with classes
            continue
        trainer = methods.legacy_trainer(steps=QUICK_STEPS if args.quick else STEPS, term=term)
        for lambda1 in LAMBDAS:
            rows[f"{term}-{lambda1:g}"] = methods.drip(trainer, lambda1)

    with progress(f"Trade-off, case {case.number}", args.seeds * len(rows)) as advance:
        for fold in folds(case, args.seeds):
            attacker = InformedAttacker(fold, rounds=ATTACKER_ROUNDS)
            table.add(f"case{case.number}/guess", score_guessing(fold))
            for name, method in rows.items():
                table.add(f"case{case.number}/{name}", score_briefly(fold, method(fold), attacker))
                advance(1)


def main(args: argparse.Namespace) -> None:
    if args.quick:
        args.seeds = 1
    table = Results("german-credit")
    parts = [
        "## Privacy against utility on German credit",
        "A row is a privacy term and its λ1, in the game of `drip-max-legacy`. The leak is the "
        f"informed attacker's, stopped after {ATTACKER_ROUNDS} rounds of releases. "
        "Utility is the legacy model's. "
        f"Mean ± deviation over {args.seeds} of the folds.",
    ]
    for case in CASES.values():
        run_case(case, table, args)
        rows = [row for row in table.runs if row.startswith(f"case{case.number}/")]
        columns = {"leak": "Leak", f"legacy_{case.utility}": UTILITY[case.utility]}
        parts.append(table.table(columns, rows=rows))
    table.write(args, "tradeoff", "\n\n".join(parts), threat_model="informed")
    save_figure(trade_off_figure(table, TERMS, LAMBDAS), args, "tradeoff")


if __name__ == "__main__":
    script.run(main, script.Parser(__doc__, seeds=2))
