"""Table II: hide gender in faces and keep the age group, by each method, against attackers retrained on its release.

Every stage is cached, so a run that was stopped goes on where it was.
"""

import argparse
import sys

import face_options
import face_plots
import results
from face_presets import ABLATION
from face_stages import Facts

from drip_tf.progress import progress

PAPER = {
    "raw": {"gender_accuracy": 0.996, "age_accuracy": 0.991},
    "drip-var": {"gender_accuracy": 0.610, "age_accuracy": 0.890},
    "drip-var-public": {"age_accuracy": 0.95},
    "gap": {"gender_accuracy": 0.615, "age_accuracy": 0.700},
    "irl": {"gender_accuracy": 0.760, "age_accuracy": 0.570},
    "vfae": {"gender_accuracy": 0.780, "age_accuracy": 0.580},
}
MAIN = {
    "gender_accuracy": "Gender accuracy ↓",
    "age_accuracy": "Legacy age accuracy ↑",
    "leak": "Leak ↓",
    "psnr": "PSNR (dB) ↑",
}
LOOKS = {
    "match_rate": "Nearest raw face is its own",
    "sharpness": "Sharpness (raw is 1)",
    "frechet": "Fréchet distance ↓",
}
ATTACKERS = {f"gender_{name}": name for name in ("resnet18", "cnn", "linear", "linear-unseen")}


def main(args: argparse.Namespace) -> None:
    study = face_options.Study(args)
    rows = [*study.rows, *(ABLATION if args.ablation else ())]
    scores = results.Results(
        "utkface" if study.real else "stand-in faces", PAPER if study.real else {}
    )
    details: dict[str, Facts] = {}
    with progress("Table II", args.seeds * len(rows)) as advance:
        for experiment in study.experiments():
            for row in rows:
                figures, facts = experiment.score(row)
                scores.add(row, figures)
                details.setdefault(row, facts)
                advance(1)
    sizes = {name: len(faces) for name, faces in vars(experiment.split).items()}
    minutes = sum(study.stages.seconds.values()) / 60

    parts = [
        f"# Table II ({study.preset} preset)",
        study.provenance,
        "{train:,} training, {validation:,} validation and {test:,} test faces. ".format(**sizes)
        + "Guessing scores 0.500 on both, with a leak of 0. Gender accuracy and leak are the strongest retrained "
        "attacker's.",
        scores.table(MAIN, rows=study.rows),
        "Gender accuracy by attacker:",
        scores.table(ATTACKERS, rows=study.rows),
        "Likeness to the raw faces:",
        scores.table(LOOKS, rows=study.rows),
    ]
    if args.ablation:
        parts += ["DRIP-Var by regulariser, after half as many steps:"]
        parts += [
            scores.table(
                {name: MAIN[name] for name in ("age_accuracy", "psnr")} | LOOKS, rows=list(ABLATION)
            )
        ]
    parts.append(f"Its stages took {minutes:.0f} minutes in all.")
    stem = study.stem("table2")
    tuning = {row: facts["tried"] for row, facts in details.items() if facts["tried"]}
    details = {row: details[row] for row in study.rows}
    curves = {row: facts["attackers"] for row, facts in details.items()}
    extra = {"preset": study.preset, "faces": sizes, "minutes": round(minutes, 1), "tuning": tuning}
    scores.write(args, stem, "\n\n".join(parts), **extra, attacker_validation_leak=curves)
    note = "" if study.real else face_options.STAND_IN
    results.save_figure(face_plots.trade_off(scores, study.rows, note), args, stem)
    results.save_figure(face_plots.curves(details, note), args, f"{stem}_curves", dpi=80)
    if not study.real:
        print(study.provenance, file=sys.stderr)


if __name__ == "__main__":
    parser = face_options.parser(__doc__)
    parser.add_argument(
        "--ablation", action="store_true", help="also train DRIP-Var with each regulariser"
    )
    results.run(main, parser)
