"""DRIP-Var as printed, at full width and the printed rate: gender and age accuracy against steps.

The results are written anew whenever the steps have grown fourfold. A stopped run resumes.
"""

import argparse

from common import script
from common.results import Results, save_figure
from faces import options, plots
from faces.report import MAIN, PAPER, table

ROW = "drip-var-printed"
FIRST_MARK = 250


def marks_up_to(steps: int) -> list[int]:
    """Few, since attacking a release at this width costs as much as 700 steps."""
    marks = [FIRST_MARK * 4**power for power in range(steps.bit_length())]
    return [*(mark for mark in marks if mark < steps), steps]


def main(args: argparse.Namespace) -> None:
    study = options.Study(args)

    # These load TensorFlow, which --help and a wrong argument do without.
    from faces import estimate, methods
    from faces.attackers import Attackers
    from faces.utility import score_utility

    budget = study.budget
    marks = marks_up_to(args.steps or budget.drip.steps)
    names = {"raw": "Raw faces"} | {str(mark): f"After {mark:,} steps" for mark in marks}
    scores = Results(study.dataset, names=names)
    stem = study.stem("printed_game")
    about = (
        f"DRIP-Var as printed, at {budget.width:.0%} of Table I's width, a rate of "
        f"{budget.learning_rate:g} and {budget.drip.batch_size} faces a step."
    )
    if not args.quick:
        step = estimate.seconds_per_step(next(study.experiments()), ROW)
        estimate.announce_training(args.seeds * marks[-1] * step)
    for experiment in study.experiments():
        attackers = Attackers(experiment)
        raw = methods.sanitize(experiment, "raw", {})
        scores.add("raw", score_utility(experiment, raw) | attackers.score(raw))
        for mark, release in methods.stretches(experiment, ROW, marks):
            scores.add(str(mark), score_utility(experiment, release) | attackers.score(release))
            text = "\n\n".join([about, study.provenance, table(scores, MAIN, scores.rows)])
            scores.write(args, stem, text, threat_model="informed", preset=study.preset)
            paper = PAPER[ROW] if study.real else {}
            figure = plots.against_steps(scores, paper, f"{about}\n{study.warning}")
            save_figure(figure, args, stem)


if __name__ == "__main__":
    parser = options.parser(__doc__, with_rows=False)
    parser.set_defaults(preset="paper")
    parser.add_argument(
        "--steps", type=script.count, metavar="N", help="where to stop (the preset's: 30,000)"
    )
    script.run(main, parser)
