"""The paper's figures for Table II, and the files that set ours beside them."""

import sys

from common.results import Results, save_figure

from drip_tf.datasets.faces import FaceSplit
from faces import plots
from faces.options import Study
from faces.presets import ABLATION
from faces.stages import Facts

PAPER = {
    "raw": {"gender_accuracy": 0.996, "age_accuracy": 0.991},
    "drip-var": {"gender_accuracy": 0.610, "age_accuracy": 0.890},
    "drip-var-public": {"age_accuracy": 0.95},
    "gap": {"gender_accuracy": 0.615, "age_accuracy": 0.700},
    "irl": {"gender_accuracy": 0.760, "age_accuracy": 0.570},
    "vfae": {"gender_accuracy": 0.780, "age_accuracy": 0.580},
}
_MAIN = {
    "gender_accuracy": "Gender accuracy ↓",
    "leak": "Leak ↓",
    "retrained_gender_accuracy": "Gender accuracy, retrained",
    "retrained_leak": "Leak, retrained",
    "age_accuracy": "Legacy age accuracy ↑",
    "psnr": "PSNR (dB) ↑",
}
_LOOKS = {
    "match_rate": "Nearest raw face is its own",
    "sharpness": "Sharpness (raw is 1)",
    "frechet": "Fréchet distance ↓",
}
_ABLATION = {"age_accuracy": _MAIN["age_accuracy"], "psnr": _MAIN["psnr"], **_LOOKS}
_MODELS = ("resnet18", "cnn", "linear", "linear-unseen")
_INFORMED = {f"gender_{name}-informed": name for name in _MODELS}
_RETRAINED = {f"gender_{name}": name for name in _MODELS}


def write_table(study: Study, split: FaceSplit, scores: Results, details: dict[str, Facts]) -> None:
    """`details` has each row's "losses", its "attackers" by round, and the settings "tried"."""
    args = study.args
    stem = study.stem("table2")
    minutes = sum(study.stages.seconds.values()) / 60
    scores.write(
        args,
        stem,
        _text(study, split, scores, minutes),
        threat_model="informed",
        preset=study.preset,
        faces={name: len(faces) for name, faces in vars(split).items()},
        minutes=round(minutes, 1),
        tuning={row: facts["tried"] for row, facts in details.items() if facts["tried"]},
        attacker_validation_leak={row: facts["attackers"] for row, facts in details.items()},
    )
    save_figure(plots.trade_off(scores, study.rows, study.warning), args, stem)
    save_figure(plots.curves(details, study.warning), args, f"{stem}_curves", dpi=80)
    if not study.real:
        print(study.provenance, file=sys.stderr)


def _text(study: Study, split: FaceSplit, scores: Results, minutes: float) -> str:
    parts = [
        f"# Table II ({study.preset} preset)",
        study.provenance,
        f"{len(split.train):,} training, {len(split.validation):,} validation and "
        f"{len(split.test):,} test faces. Guessing scores 0.500 on both, with a leak of 0. "
        "Gender accuracy and leak are those of the strongest informed attacker, who holds the "
        "sanitizer. A retrained attacker has one labelled release.",
        scores.table(_MAIN, rows=study.rows),
        "Gender accuracy by informed attacker:",
        scores.table(_INFORMED, rows=study.rows),
        "Gender accuracy by retrained attacker. The paper's protocol is `resnet18`:",
        scores.table(_RETRAINED, rows=study.rows),
        "Likeness to the raw faces:",
        scores.table(_LOOKS, rows=study.rows),
    ]
    if study.args.ablation:
        parts.append("DRIP-Var by regulariser, after half as many steps:")
        parts.append(scores.table(_ABLATION, rows=list(ABLATION)))
    parts.append(f"Its stages took {minutes:.0f} minutes in all.")
    return "\n\n".join(parts)
