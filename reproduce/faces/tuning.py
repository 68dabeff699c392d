"""Choose among a baseline's settings, on validation faces."""

from faces.attackers import Attack, Attackers
from faces.experiment import Experiment, accuracy
from faces.methods import Release, sanitize
from faces.presets import CANDIDATES
from faces.stages import Facts

_JUDGE = Attack("cnn", informed=True)


def best_release(
    experiment: Experiment, row: str, attackers: Attackers
) -> tuple[Release, list[Facts]]:
    """The row's release, and the settings that were compared for it.

    The candidate whose age accuracy is furthest above its gender accuracy wins.
    """
    candidates = CANDIDATES.get(row, [{}])[: experiment.budget.candidates]
    if len(candidates) == 1:
        return sanitize(experiment, row, candidates[0]), []
    validation = experiment.split.validation
    tried: list[Facts] = []
    for settings in candidates:
        release = sanitize(experiment, row, settings)
        gender_scores = attackers.run(_JUDGE, release).arrays["validation"]
        age_scores = experiment.legacy.scores(release.faces("validation"))
        tried.append(
            {
                "settings": settings,
                "gender_accuracy": round(accuracy(gender_scores, validation.gender), 4),
                "age_accuracy": round(accuracy(age_scores, validation.elder), 4),
            }
        )
    best = max(tried, key=lambda entry: entry["age_accuracy"] - entry["gender_accuracy"])
    for entry in tried:
        entry["chosen"] = entry is best
    return sanitize(experiment, row, best["settings"]), tried
