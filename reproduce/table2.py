"""Table II: hide gender in faces and keep the age group, by DRIP-Var, GAP, IRL and VFAE.

Every stage is cached, so a run that was stopped goes on where it was.
"""

import argparse

from common import script
from common.results import Results
from common.stages import Facts
from faces import options
from faces.presets import NAMES
from faces.report import MAIN, PAPER, write_table

from drip_tf.progress import progress


def main(args: argparse.Namespace) -> None:
    # The data.
    study = options.Study(args)

    # These load TensorFlow, which --help and a wrong argument do without.
    from faces.attackers import Attackers
    from faces.estimate import announce_duration
    from faces.tuning import choose
    from faces.utility import score_utility

    rows = [*study.rows, *study.ablation_rows]
    if not args.quick:
        announce_duration(next(study.experiments()), rows, args.seeds)
    scores = Results(study.dataset, PAPER if study.real else {}, names=NAMES)
    details: dict[str, Facts] = {}
    with progress("Table II", args.seeds * len(rows)) as advance:
        for experiment in study.experiments():
            attackers = Attackers(experiment)
            for row in rows:
                # The method.
                release, _, tried = choose(experiment, row, attackers)
                # The service's model of age, and the attackers of gender.
                scores.add(row, score_utility(experiment, release))
                scores.add(row, attackers.score(release))
                if row in study.rows:
                    facts = {
                        "losses": release.stage.facts["losses"],
                        "attackers": attackers.learning_curves(release),
                        "tried": tried,
                    }
                    details.setdefault(row, facts)  # the curves are the first seed's
                scores.print_row(row, MAIN)
                advance(1)

    write_table(study, experiment.split, scores, details)


if __name__ == "__main__":
    script.run(main, options.parser(__doc__))
