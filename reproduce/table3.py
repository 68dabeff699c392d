"""Table III: DRIP-Max against VFAE, DCA and DPCA on German credit.

Case 1 hides age and keeps the credit score. Case 2 hides the credit score and keeps age.
"""

import argparse
import warnings

from common import script
from common.results import Results
from credit.folds import CASES, Case, folds
from credit.informed import InformedAttacker
from credit.report import paper_figures, write_table
from credit.scoring import score, score_guessing

from drip_tf import DripWarning
from drip_tf.progress import progress

PRINTED_LAMBDAS = {1: (1, 4), 2: (1, 2)}
QUICK_STEPS = 200


def run_case(case: Case, args: argparse.Namespace) -> None:
    from credit import methods  # loads TensorFlow, which --help and a wrong argument do without

    def steps(count: int) -> int:
        return QUICK_STEPS if args.quick else count

    # The methods.
    rows: dict[str, methods.Method] = {"raw": methods.raw}
    printed = methods.printed_trainer(steps=steps(6000))
    for lambda1 in PRINTED_LAMBDAS[case.number]:
        rows[f"drip-max-{lambda1}"] = methods.drip(printed, lambda1)
    searched = {}
    for name, curators in (("drip-max-legacy", None), ("drip-max-curators", methods.CURATORS)):
        trainer = methods.legacy_trainer(steps=steps(1000), curators=curators)
        searched[name] = methods.SearchedDrip(trainer)
    rows.update(searched)
    rows["vfae"] = methods.vfae(steps=steps(4000))
    rows["dca" if case.number == 1 else "dpca"] = methods.compressive
    rows["drip-tuned"] = methods.tuned(steps=2 if args.quick else None)

    # The attackers and the service, on each fold of the data.
    in_sample = methods.InSampleCorrelation(steps=steps(2000))
    table = Results("german-credit", paper_figures(case), runs={"raw": {}, "guess": {}})
    with progress(f"Table III, case {case.number}", args.seeds * len(rows)) as advance:
        for fold in folds(case, args.seeds):
            attacker = InformedAttacker(fold)
            table.add("guess", score_guessing(fold))
            for name, method in rows.items():
                release = method(fold)
                table.add(name, score(fold, release, attacker))
                table.add(name, {"age_max_corr_in_sample": in_sample(fold, release)})
                advance(1)

    # The table.
    write_table(table, case, {name: row.chosen for name, row in searched.items()}, args)


def main(args: argparse.Namespace) -> None:
    if args.quick:
        args.seeds = 1
    # TableSanitizer warns that 800 rows cannot prove its limit. Here the test rows are the judge.
    warnings.simplefilter("ignore", DripWarning)
    for case in CASES.values():
        if args.case in (None, case.number):
            run_case(case, args)


if __name__ == "__main__":
    parser = script.Parser(__doc__, seeds=5)
    parser.add_argument("--case", type=int, choices=list(CASES), help="run one case (both)")
    script.run(main, parser)
