"""Fig. 7: the same test faces, raw and as each method releases them. It shares Table II's cache."""

import argparse

from common import script
from common.results import Results, save_figure
from faces import options, plots
from faces.presets import NAMES

from drip_tf.auditing.images.fidelity import psnr

FACES_OF_EACH_KIND = 3


def main(args: argparse.Namespace) -> None:
    study = options.Study(args)

    # These load TensorFlow, which --help and a wrong argument do without.
    from faces.attackers import Attackers
    from faces.tuning import choose

    experiment = next(study.experiments())
    attackers = Attackers(experiment)
    # The first faces are shown, so that nobody picks flattering ones.
    positions = options.first_of_each_kind(experiment.split.test, FACES_OF_EACH_KIND)
    shown = experiment.split.test.take(positions)
    pictures = {"raw": shown.pixels}
    scores = Results(study.dataset, names=NAMES)
    for row in [*study.rows, *study.ablation_rows]:
        if row != "raw":
            release = choose(experiment, row, attackers).release
            pictures[row] = release.faces("test")[positions]
            scores.add(row, {"psnr": psnr(shown.pixels, pictures[row])})

    kinds = zip(shown.gender, shown.elder, strict=True)
    labels = [f"{'MF'[gender]}, {'YE'[elder]}" for gender, elder in kinds]
    stem = study.stem("figure7")
    save_figure(plots.gallery(pictures, labels, study.warning), args, stem)
    table = scores.table({"psnr": "PSNR of the faces shown (dB)"})
    scores.write(args, stem, f"{study.provenance}\n\n{table}", preset=study.preset)


if __name__ == "__main__":
    script.run(main, options.parser(__doc__))
