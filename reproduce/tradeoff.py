"""Privacy against utility on German credit: a curve over λ1 for each privacy term.

The game is that of Table III's DRIP-Max with the legacy terms. The baselines are single points.
"""

import argparse
from functools import cache, partial
from itertools import product

from common import script
from common.results import Results, Scores, save_figure
from credit.folds import CASES, Case, Method, fold_of
from credit.informed import attacker_of
from credit.plots import UTILITY, trade_off_figure
from credit.rows import NAMES, VFAE_STEPS
from credit.scoring import score_briefly, score_guessing
from credit.workers import spread, usable_workers, use_one_core

from drip_tf.progress import progress

ATTACKER_ROUNDS = 2  # there are many points, so each gets the attacker of `fit`'s search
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


@cache  # so that a process traces each game once
def rows_of(case: Case, quick: bool) -> dict[str, Method]:
    from credit import methods  # loads TensorFlow, which --help and a wrong argument do without

    rows: dict[str, Method] = {"raw": methods.raw}
    rows["dca" if case.number == 1 else "dpca"] = methods.compressive
    rows["vfae"] = methods.vfae(steps=QUICK_STEPS if quick else VFAE_STEPS)
    steps = QUICK_STEPS if quick else methods.LEGACY_STEPS
    for term in ["hsic"] if quick else TERMS:
        if term == "ace" and case.private == "age":  # it needs a secret with classes
            continue
        trainer = methods.legacy_trainer(steps=steps, term=term)
        for lambda1 in LAMBDAS:
            rows[f"{term}-{lambda1:g}"] = methods.drip(trainer, lambda1)
    return rows


def run_row(case: Case, quick: bool, piece: tuple[str, int]) -> Scores:
    name, index = piece
    attacker = attacker_of(case, index, rounds=ATTACKER_ROUNDS)
    release = rows_of(case, quick)[name](attacker.fold)
    return score_briefly(attacker.fold, release, attacker)


def run_case(case: Case, table: Results, args: argparse.Namespace) -> None:
    pieces = list(product(rows_of(case, args.quick), range(args.seeds)))
    workers = 1 if args.quick else usable_workers()
    results = spread(partial(run_row, case, args.quick), pieces, workers=workers)
    for index in range(args.seeds):
        table.add(f"case{case.number}/guess", score_guessing(fold_of(case, index)))
    with progress(f"Trade-off, case {case.number}", len(pieces)) as advance:
        for (name, _), scores in zip(pieces, results, strict=True):
            table.add(f"case{case.number}/{name}", scores)
            advance(1)


def row_names() -> dict[str, str]:
    names = dict(NAMES)
    for term, lambda1 in product(TERMS, LAMBDAS):
        names[f"{term}-{lambda1:g}"] = f"{TERMS[term]}, λ1 = {lambda1:g}"
    return {f"case{case}/{row}": name for case in CASES for row, name in names.items()}


def main(args: argparse.Namespace) -> None:
    if args.quick:
        args.seeds = 1
    use_one_core()
    table = Results("german-credit", names=row_names())
    parts = [
        "## Privacy against utility on German credit",
        "A row is a privacy term and its λ1, in DRIP-Max with the legacy terms. The leak is "
        f"the informed attacker's, stopped after {ATTACKER_ROUNDS} rounds of releases. "
        "Utility is the legacy model's. "
        f"Mean ± deviation over {args.seeds} of the folds.",
    ]
    for case in CASES.values():
        run_case(case, table, args)
        rows = [row for row in table.runs if row.startswith(f"case{case.number}/")]
        columns = {"leak": "Leak", f"legacy_{case.utility}": UTILITY[case.utility]}
        parts.append(f"Case {case.number}: hide {case.private}, keep {case.public}.")
        parts.append(table.table(columns, rows=rows))
    table.write(args, "tradeoff", "\n\n".join(parts), threat_model="informed")
    save_figure(trade_off_figure(table, TERMS, LAMBDAS), args, "tradeoff")


if __name__ == "__main__":
    script.run(main, script.Parser(__doc__, seeds=2))
