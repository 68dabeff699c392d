"""Table III: DRIP-Max against VFAE, DCA and DPCA on German credit.

Case 1 hides age and keeps the credit score. Case 2 hides the credit score and keeps age.
Each row's folds are cached, so a run that was stopped goes on where it was.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from common import provenance, script
from common.results import Results, Scores
from common.stages import Arrays, Facts, Stages
from credit.folds import CASES, Case, Fold, Release, fold_of
from credit.informed import attacker_of
from credit.report import HEADLINE, paper_figures, write_table
from credit.rows import ABLATION, NAMES, QUICK_STEPS, ROWS, methods_of, rows_of
from credit.scoring import score, score_for_smoke, score_guessing
from credit.workers import spread, usable_workers, use_one_core

from drip_tf import DripError, DripWarning
from drip_tf.auditing.effort import BRIEF, FULL, effort
from drip_tf.progress import progress

QUICK_ATTACKED_ROWS = ("raw", "drip-max-legacy")  # a smoke run scores only these in full


@dataclass(frozen=True)
class Run:
    """One case with its options. `code` ties what is cached to the code that computed it."""

    case: Case
    quick: bool
    ablation: bool
    code: str


@cache
def in_sample_estimator(quick: bool) -> Callable[[Fold, Release], float]:
    from credit import methods

    return methods.InSampleCorrelation(steps=QUICK_STEPS if quick else 2000)


def score_fold(run: Run, row: str, index: int) -> Scores:
    """Fit one row's method on one fold, and set the attackers and the service on its release."""
    if row == "guess":
        return score_guessing(fold_of(run.case, index))
    warnings.simplefilter("ignore", DripWarning)  # of test values that training never held
    attacker = attacker_of(run.case, index)
    fold = attacker.fold
    method = methods_of(run.case, run.quick)[row]
    with effort(BRIEF if run.quick else FULL):  # of the search within TableSanitizer's fit
        release = method(fold)
    if run.quick and row not in QUICK_ATTACKED_ROWS:
        return score_for_smoke(fold, release)
    scores = score(fold, release, attacker)
    if run.ablation:
        scores["age_max_corr_in_sample"] = in_sample_estimator(run.quick)(fold, release)
    if hasattr(method, "lambda1"):  # which it chose for this fold
        scores["lambda1"] = method.lambda1
    return scores


def score_row(run: Run, stages: Stages, folds: int, row: str) -> list[Scores]:
    def compute(index: int, folder: Path) -> tuple[Facts, Arrays]:
        scores = score_fold(run, row, index)
        return {"scores": {metric: float(value) for metric, value in scores.items()}}, {}

    done = [stages.run(None, [run, row, index], partial(compute, index)) for index in range(folds)]
    return [stage.facts["scores"] for stage in done]


def chosen_rows(case: Case, args: argparse.Namespace) -> list[str]:
    if args.methods is None:
        return [row for row in rows_of(case) if args.ablation or row != ABLATION]
    if not set(args.methods) & set(rows_of(case)):
        raise DripError(f"case {case.number} has none of those rows. Name the other with --case.")
    return [row for row in rows_of(case) if row in ("raw", "guess", *args.methods)]


def seconds_left(run: Run, row: str, stages: Stages, folds: int) -> float:
    return sum(ROWS[row].seconds for index in range(folds) if not stages.has([run, row, index]))


def run_case(run: Run, stages: Stages, workers: int, args: argparse.Namespace) -> None:
    case = run.case
    rows = chosen_rows(case, args)
    table = Results("german-credit", paper_figures(case), names=NAMES)
    results = spread(partial(score_row, run, stages, args.seeds), rows, workers=workers)
    with progress(f"Table III, case {case.number}", sum(ROWS[row].seconds for row in rows)) as done:
        for row, folds in zip(rows, results, strict=True):
            for scores in folds:
                table.add(row, scores)
            table.print_row(row, HEADLINE[case.number])
            done(ROWS[row].seconds)
    write_table(table, case, args)


def main(args: argparse.Namespace) -> None:
    if args.quick:
        args.seeds = 1
    use_one_core()
    stages = Stages(args.cache)
    workers = 1 if args.quick else usable_workers()
    code = provenance.code_digest()
    cases = [case for case in CASES.values() if args.case in (None, case.number)]
    runs = [Run(case, args.quick, args.ablation, code) for case in cases]
    seconds = 0.0
    for run in runs:
        left = [seconds_left(run, row, stages, args.seeds) for row in chosen_rows(run.case, args)]
        seconds += max(sum(left) / workers, *left)
    if not args.quick:
        script.announce(seconds)
    for run in runs:
        run_case(run, stages, workers, args)


if __name__ == "__main__":
    parser = script.Parser(__doc__, seeds=5)
    add = parser.add_argument
    add("--case", type=int, choices=list(CASES), help="run one case (both)")
    add(
        "--methods",
        nargs="+",
        choices=list(ROWS),
        metavar="ROW",
        help=f"some of the rows, beside raw and guess: {' '.join(list(ROWS)[2:])}",
    )
    add("--ablation", action="store_true", help="also one curator, and the in-sample correlation")
    parser.add_cache("table3")
    script.run(main, parser)
