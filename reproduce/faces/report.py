"""The paper's figures for Table II, and the files that set ours beside them."""

import sys
from collections.abc import Mapping, Sequence

from common.results import Results, markdown_table, save_figure
from common.stages import Facts

from faces import plots
from faces.data import FaceSplit
from faces.options import Study
from faces.presets import ABLATED, DEPARTURES, NAMES, REGULARISERS

PAPER = {
    "raw": {"gender_accuracy": 0.996, "age_accuracy": 0.991},
    "drip-var": {"gender_accuracy": 0.610, "age_accuracy": 0.890},
    "drip-var-public": {"age_accuracy": 0.95},
    "gap": {"gender_accuracy": 0.615, "age_accuracy": 0.700},
    "irl": {"gender_accuracy": 0.760, "age_accuracy": 0.570},
    "vfae": {"gender_accuracy": 0.780, "age_accuracy": 0.580},
}
PAPER["drip-var-printed"] = PAPER["drip-var"]
MAIN = {
    "gender_accuracy": "Gender accuracy ↓",
    "gender_resnet18": "By the paper's protocol",
    "leak": "Leak ↓",
    "age_accuracy": "Legacy age accuracy ↑",
    "unseen_age_accuracy": "Unseen age model ↑",
}
_LOOKS = {
    "psnr": "PSNR (dB) ↑",
    "match_rate": "Nearest raw face is its own",
    "sharpness": "Sharpness (raw is 1)",
    "frechet": "Fréchet distance ↓",
}
_ABLATION = {
    **{name: heading for name, heading in MAIN.items() if name != "gender_resnet18"},
    **{name: _LOOKS[name] for name in ("psnr", "sharpness", "frechet")},
}
_ONE_DIGIT = ("psnr", "frechet")
_MODELS = ("resnet18", "cnn", "linear", "linear-unseen")
_INFORMED = {f"gender_{name}-informed": name for name in (*_MODELS, "code")}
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
        losses={row: facts["losses"] for row, facts in details.items()},
        attacker_validation_leak={row: facts["attackers"] for row, facts in details.items()},
    )
    save_figure(plots.trade_off(scores, details, study.warning), args, stem)
    save_figure(plots.attacker_curves(details, study.warning), args, f"{stem}_attackers", dpi=90)
    if any(facts["losses"] for facts in details.values()):
        save_figure(plots.loss_curves(details, study.warning), args, f"{stem}_curves", dpi=80)
    if not study.real:
        print(study.provenance, file=sys.stderr)


def _text(study: Study, split: FaceSplit, scores: Results, minutes: float) -> str:
    height, width, _ = split.test.shape
    parts = [
        f"# Table II ({study.preset} preset)",
        study.provenance,
        f"{len(split.train):,} training, {len(split.validation):,} validation and "
        f"{len(split.test):,} test faces of {height} × {width} pixels. "
        "Guessing scores 0.500 on both, with a leak of 0. "
        "Gender accuracy and leak are those of the strongest informed attacker, who holds the "
        "sanitizer. The paper's protocol is one ResNet-18, retrained on one labelled release. "
        "No sanitizer trained against the unseen age model. Brackets hold 95% intervals.",
        table(scores, MAIN, study.rows),
        "Likeness to the raw faces:",
        table(scores, _LOOKS, study.rows),
        "Gender accuracy by informed attacker. `code` is handed the noisy code of the release:",
        table(scores, _INFORMED, study.rows),
        "Gender accuracy by attacker with one labelled release:",
        table(scores, _RETRAINED, study.rows),
    ]
    if study.args.ablation:
        parts += [
            "The departures from the print, added one by one at the λ1 that the last row "
            "chose. These informed attackers lack ResNet-18, so compare the rows with one "
            "another:",
            table(scores, _ABLATION, list(DEPARTURES)),
            f"{NAMES[ABLATED]}, with each regulariser in turn, against the same attackers:",
            table(scores, _ABLATION, list(REGULARISERS)),
        ]
    parts.append(f"Its stages took {minutes:.0f} minutes of processor time in all.")
    return "\n\n".join(parts)


def table(scores: Results, columns: Mapping[str, str], rows: Sequence[str]) -> str:
    """Columns that no row has, such as ResNet-18's in a preset without it, are left out."""
    measured = {metric for row in rows for metric in scores.metrics(row)}
    metrics = [metric for metric in columns if metric in measured]
    lines = [["Method", *(columns[metric] for metric in metrics)]]
    for row in rows:
        lines.append([scores.name(row), *(_cell(scores, row, metric) for metric in metrics)])
    return markdown_table(lines)


def _cell(scores: Results, row: str, metric: str) -> str:
    """Such as "0.632 [0.60, 0.66] (paper 0.61)"."""
    text = scores.text(row, metric, digits=1 if metric in _ONE_DIGIT else 3)
    if f"{metric}_low" not in scores.metrics(row):
        return text
    low, high = plots.interval(scores, row, metric)
    ours, opening, papers = text.partition(" (paper")
    return f"{ours} [{low:.2f}, {high:.2f}]{opening}{papers}"
