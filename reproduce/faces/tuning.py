"""Choose among a method's settings, on validation faces."""

from typing import NamedTuple

from common.stages import Facts

from faces.attackers import Attackers
from faces.experiment import Experiment, accuracy
from faces.methods import Release, sanitize
from faces.presets import ABLATED, ABLATION, Settings


class Choice(NamedTuple):
    """A row's release, its settings, and what each of the settings that were compared scored."""

    release: Release
    settings: Settings
    tried: list[Facts]


def choose(experiment: Experiment, row: str, attackers: Attackers) -> Choice:
    """The candidate whose age accuracy is furthest above its gender accuracy wins.

    A row of the ablation takes the settings of the row that it varies.
    """
    if row in ABLATION:
        settings = choose(experiment, ABLATED, attackers).settings | ABLATION[row]
        return Choice(sanitize(experiment, row, settings), settings, [])
    candidates = experiment.candidates(row)
    if len(candidates) == 1:
        return Choice(sanitize(experiment, row, candidates[0]), candidates[0], [])
    tried = [_trial(experiment, row, settings, attackers) for settings in candidates]
    best = max(tried, key=_margin)
    for trial in tried:
        trial["chosen"] = trial is best
    return Choice(sanitize(experiment, row, best["settings"]), best["settings"], tried)


def _trial(experiment: Experiment, row: str, settings: Settings, attackers: Attackers) -> Facts:
    """The test faces' figures are for the plot alone."""
    release = sanitize(experiment, row, settings)
    trial: Facts = {"settings": settings}
    for part in ("validation", "test"):
        faces = experiment.parts[part]
        age_scores = experiment.legacy.scores(release.faces(part))
        trial[part] = {
            "gender_accuracy": round(attackers.judge(release, part), 4),
            "age_accuracy": round(accuracy(age_scores, faces.elder), 4),
        }
    return trial


def _margin(trial: Facts) -> float:
    return trial["validation"]["age_accuracy"] - trial["validation"]["gender_accuracy"]
