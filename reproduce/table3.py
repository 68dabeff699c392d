"""Table III: DRIP-Max against VFAE, DCA and DPCA on German credit.

Case 1 hides age and keeps the credit score. Case 2 hides the credit score and keeps age.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import cache, partial
from itertools import product

from common import script
from common.results import Results, Scores
from credit.folds import CASES, Case, Fold, Method, Release, fold_of
from credit.informed import attacker_of
from credit.report import paper_figures, write_table
from credit.scoring import score, score_for_smoke, score_guessing
from credit.workers import spread, usable_workers, use_one_core

from drip_tf import DripWarning

PRINTED_LAMBDAS = {1: (1, 4), 2: (1, 2)}
QUICK_STEPS = 200
QUICK_ATTACKED_ROWS = ("raw", "drip-max-legacy")  # a smoke run scores only these in full


@cache  # so that a process traces each game once
def rows_of(case: Case, quick: bool) -> dict[str, Method]:
    from credit import methods  # loads TensorFlow, which --help and a wrong argument do without

    def steps(count: int) -> int:
        return QUICK_STEPS if quick else count

    rows: dict[str, Method] = {"raw": methods.raw}
    printed = methods.printed_trainer(steps=steps(6000))
    for lambda1 in PRINTED_LAMBDAS[case.number]:
        rows[f"drip-max-{lambda1}"] = methods.drip(printed, lambda1)
    for name, curators in (("drip-max-legacy", methods.CURATORS), ("drip-max-central", None)):
        trainer = methods.legacy_trainer(steps=steps(methods.LEGACY_STEPS), curators=curators)
        rows[name] = methods.SearchedDrip(trainer)
    rows["vfae"] = methods.vfae(steps=steps(4000))
    rows["dca" if case.number == 1 else "dpca"] = methods.compressive
    rows["drip-tuned"] = methods.tuned(steps=2 if quick else None)
    return rows


@cache
def in_sample_estimator(quick: bool) -> Callable[[Fold, Release], float]:
    from credit import methods

    return methods.InSampleCorrelation(steps=QUICK_STEPS if quick else 2000)


def run_row(case: Case, quick: bool, piece: tuple[int, str]) -> Scores:
    """Fit one row's method on one fold, and set the attackers and the service on its release."""
    from credit import methods

    # TableSanitizer warns that 800 rows cannot prove its limit. Here the test rows are the judge.
    warnings.simplefilter("ignore", DripWarning)
    index, name = piece
    attacker = attacker_of(case, index)
    fold = attacker.fold
    method = rows_of(case, quick)[name]
    release = method(fold)
    if quick and name not in QUICK_ATTACKED_ROWS:
        return score_for_smoke(fold, release)
    scores = score(fold, release, attacker)
    scores["age_max_corr_in_sample"] = in_sample_estimator(quick)(fold, release)
    if isinstance(method, methods.SearchedDrip):
        scores["lambda1"] = method.lambda1
    return scores


def run_case(case: Case, args: argparse.Namespace) -> None:
    pieces = list(product(range(args.seeds), rows_of(case, args.quick)))
    results = spread(
        partial(run_row, case, args.quick),
        pieces,
        workers=1 if args.quick else usable_workers(),
        label=f"Table III, case {case.number}",
    )
    table = Results("german-credit", paper_figures(case), runs={"raw": {}, "guess": {}})
    for index in range(args.seeds):
        table.add("guess", score_guessing(fold_of(case, index)))
    for (_, name), scores in zip(pieces, results, strict=True):
        table.add(name, scores)
    write_table(table, case, args)


def main(args: argparse.Namespace) -> None:
    if args.quick:
        args.seeds = 1
    use_one_core()
    for case in CASES.values():
        if args.case in (None, case.number):
            run_case(case, args)


if __name__ == "__main__":
    parser = script.Parser(__doc__, seeds=5)
    parser.add_argument("--case", type=int, choices=list(CASES), help="run one case (both)")
    script.run(main, parser)
