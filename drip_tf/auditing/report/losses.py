"""The sentences about what the service loses, how real the rows look, and what was audited."""

from drip_tf.auditing.report.data import Audit, Flips, ServiceAudit, Utility
from drip_tf.auditing.report.figures import share
from drip_tf.names import option

# What each metric measures. A task is headed by the first of these that it has. Accuracy comes
# last, since guessing the common class can score high on it.
SCALES = {
    "true_accepts": "Share of same-person pairs recognised, at one false match in 1,000",
    "auc": "How well it ranks (AUC, where 1 is perfect)",
    "r2": "Share of the variation explained (R²)",
    "accuracy": "Share of right answers",
}
_OLDER_STAND_IN = "trained here on raw rows"  # how a report without `services` says so


def headlines(report: Audit) -> list[Utility]:
    """One metric for each task."""
    chosen: dict[str, Utility] = {}
    for metric in SCALES:
        for entry in report.utility:
            if entry.metric == metric:
                chosen.setdefault(entry.task, entry)
    tasks = dict.fromkeys(entry.task for entry in report.utility)
    return [chosen[task] for task in tasks if task in chosen]


def is_stand_in(report: Audit, task: str) -> bool:
    """Whether the task's model is one that the audit trained, and not the real service."""
    for service in report.services:
        if service.task == task:
            return service.stand_in
    if report.kind == "table":
        return any(_OLDER_STAND_IN in note and f'"{task}"' in note for note in report.notes)
    return task != "verification"


def model_name(report: Audit, task: str) -> str:
    return "stand-in" if is_stand_in(report, task) else "existing model"


def stand_in_note(report: Audit) -> str | None:
    if not any(is_stand_in(report, entry.task) for entry in report.utility):
        return None
    return (
        "The stand-in is a model that the audit trained on raw records, not your service. "
        f"Give the real one with {option('legacy')}."
    )


def decisions(service: ServiceAudit) -> str | None:
    if not service.flips:
        return None
    everyone = service.flips[0]
    whose = "the stand-in's" if service.stand_in else "the existing model's"
    changed = f"{share(everyone.flipped)} of {whose} decisions on “{service.task}” change"
    if service.threshold is None:
        return f"{changed}."
    since = "" if service.positive is None else f", from a score of {service.threshold:g} on"
    return (
        f"{changed}. Of the records for which it said {_answer(service)}{since}, "
        f"{share(everyone.lost)} lose that answer, "
        f"and {share(everyone.gained)} of the others gain it."
    )


def flip_table(service: ServiceAudit) -> list[list[str]]:
    """The titles, and a row for each group. Among more than two classes, only changes count."""
    answer = _answer(service) if service.threshold is not None else ""
    by_answer = [f"lose {answer}", f"gain {answer}", f"{answer}, raw", f"{answer}, release"]
    titles = ["who", "records", "changed", *(by_answer if answer else [])]
    rows = [[_who(flips), f"{flips.records:,}", *_shares(flips)] for flips in service.flips]
    return [titles, *(row[: len(titles)] for row in rows)]


def _answer(service: ServiceAudit) -> str:
    """What a score at the threshold or over it means."""
    return f"{service.threshold:g} or more" if service.positive is None else f"“{service.positive}”"


def _who(flips: Flips) -> str:
    return "everyone" if flips.secret is None else f"{flips.secret}: {flips.group}"


def _shares(flips: Flips) -> list[str]:
    shares = flips.flipped, flips.lost, flips.gained, flips.positive_before, flips.positive_after
    return list(map(share, shares))


def calibration(service: ServiceAudit) -> str | None:
    raw = service.raw_calibration
    release = service.release_calibration
    if raw is None or release is None:
        return None
    return (
        f"Calibration: its chances are off by {share(release.error)} on the release, and by "
        f"{share(raw.error)} on raw data. On the release it expects {share(release.predicted)} "
        f"where {share(release.observed)} are found."
    )


def realism(report: Audit) -> list[str]:
    found = report.realism
    if found is None:
        return []
    if not found.rules:
        sentences = ["The raw rows keep no rule across columns that a release could break."]
    else:
        rules = "the one rule" if found.rules == 1 else f"one of the {found.rules:,} rules"
        sentences = [
            f"{share(found.broken)} of the released rows break {rules} that raw rows keep "
            f"({share(found.raw_broken)} of the raw rows do)."
        ]
    if found.most_broken is not None:
        sentences.append(f"Broken most often: {found.most_broken.rstrip('.')}.")
    sentences.append(
        f"A detector tells released rows from raw ones at AUC {found.detector_auc:.2f} "
        "(0.50 is not at all)."
    )
    return sentences


def what_was_audited(report: Audit) -> dict[str, str]:
    provenance = report.provenance
    if provenance is None:
        return {}
    settings = {"limit": f"{report.limit():g}", **provenance.settings}
    return {
        "Date": f"{provenance.date} (UTC)",
        "DRIP version": provenance.version,
        **{f"SHA-256, {role}": digest for role, digest in provenance.sha256.items()},
        "Settings": "; ".join(f"{name} {_setting(value)}" for name, value in settings.items()),
        "Seed": "none given" if provenance.seed is None else str(provenance.seed),
        "Threat model": report.threat_model,
    }


def _setting(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)
