"""Fig. 7: the same test faces, raw and as each method of Table II releases them. It shares Table II's cache."""

import argparse

import face_options
import face_plots
import numpy as np
import results
from face_presets import ABLATION

from drip_tf.auditing.images.fidelity import psnr

_PER_CELL = 3


def main(args: argparse.Namespace) -> None:
    study = face_options.Study(args)
    experiment = next(study.experiments())
    test = experiment.split.test
    # The first test faces of each kind: nobody picks them.
    cells = 2 * test.elder + test.gender
    shown = np.concatenate([np.flatnonzero(cells == cell)[:_PER_CELL] for cell in range(4)])
    rows = dict.fromkeys(["raw", *study.rows, *(ABLATION if args.ablation else ())])
    pictures = {row: experiment.choose(row)[0].arrays["test"][0, shown] for row in rows}
    labels = [
        f"{'MF'[gender]}, {'YE'[elder]}"
        for gender, elder in zip(test.gender[shown], test.elder[shown], strict=True)
    ]
    stem = study.stem("figure7")
    results.save_figure(
        face_plots.gallery(pictures, labels, "" if study.real else face_options.STAND_IN),
        args,
        stem,
    )

    scores = results.Results("utkface" if study.real else "stand-in faces")
    for row in list(rows)[1:]:
        scores.add(row, {"psnr": psnr(pictures["raw"], pictures[row])})
    table = scores.table({"psnr": "PSNR of the faces shown (dB)"})
    scores.write(args, stem, f"{study.provenance}\n\n{table}", preset=study.preset)


if __name__ == "__main__":
    parser = face_options.parser(__doc__)
    parser.add_argument(
        "--ablation", action="store_true", help="also show DRIP-Var with each regulariser"
    )
    results.run(main, parser)
