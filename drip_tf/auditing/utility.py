"""What the service loses: its scores, its decisions and its calibration."""

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

from drip_tf.auditing.folds import Split
from drip_tf.auditing.report.data import Utility
from drip_tf.auditing.report.sections import Calibration, Flips, Service
from drip_tf.auditing.subject import Subject
from drip_tf.data.labels import FEWEST_IN_CLASS, Label
from drip_tf.errors import DripError

_CALIBRATION_BINS = 10
_MOST_CLASSES_SHOWN = 8  # of a secret
_THIRDS = ("lowest third", "middle third", "highest third")


@dataclass(frozen=True)
class Usefulness:
    utility: list[Utility]
    service: Service


@dataclass(frozen=True)
class Answers:
    """A model's answers for the scored records, and for the rows of their release."""

    before: np.ndarray
    after: np.ndarray
    records: np.ndarray
    released: np.ndarray  # each row's record

    @property
    def before_by_row(self) -> np.ndarray:
        return self.before[np.searchsorted(self.records, self.released)]


def check_threshold(threshold: float | None) -> None:
    if threshold is not None and not (
        isinstance(threshold, numbers.Real) and math.isfinite(threshold)
    ):
        raise DripError(f"the threshold must be a number, not {threshold!r}. Try 0.5.")


def metrics(label: Label, prediction: np.ndarray | None) -> dict[str, float]:
    """AUC and accuracy, or R² and mean absolute error. With no prediction, those of guessing."""
    truth = label.values[label.known]
    if label.classes is None:
        if prediction is None:
            return {"r2": 0.0, "mae": float(np.abs(truth - np.median(truth)).mean())}
        guess = prediction[label.known]
        return {"r2": float(r2_score(truth, guess)), "mae": float(np.abs(truth - guess).mean())}
    if prediction is None:
        return {"auc": 0.5, "accuracy": float(label.counts().max() / len(truth))}
    scores = prediction[label.known]
    present = [index for index in label.scored_classes() if 0 < np.mean(truth == index) < 1]
    areas = [roc_auc_score(truth == index, scores[:, index]) for index in present]
    accuracy = np.mean(scores.argmax(axis=1) == truth)
    return {"auc": float(np.mean(areas or [0.5])), "accuracy": float(accuracy)}


def stand_in_usefulness(
    subject: Subject, task: Label, secrets: Sequence[Label], threshold: float | None
) -> Usefulness:
    """With a model that the audit trains on raw records in the place of the service."""
    split = subject.cohort.informed_split(task)
    views = [subject.raw] if subject.closed is None else [subject.raw, subject.closed]
    before, *after = split.predict(subject.stand_in(task), subject.raw, *views)
    answers = answers_of(subject, before, after[0] if after else np.empty(0))
    utility = scores(subject, task, answers)
    if not after:
        return Usefulness(utility, Service(task.name, stand_in=True))
    positive = task.classes[1] if task.classes and len(task.classes) == 2 else None
    service = decisions(task.name, answers, secrets, threshold, positive, stand_in=True)
    return Usefulness(utility, with_calibration(service, task, answers))


def answers_of(subject: Subject, before: np.ndarray, after: np.ndarray) -> Answers:
    audited = subject.cohort.audited
    record = subject.released.record
    return Answers(before, after, np.flatnonzero(audited), record[audited[record]])


def scores(subject: Subject, task: Label, answers: Answers) -> list[Utility]:
    """Each metric for guessing, raw records, the release, and a model retrained on the release."""
    truth = task[answers.records]
    if truth.known.sum() < 2:
        return []
    split: Split = subject.cohort.split(task)
    released_truth = split.labels(answers.released)
    rows = subject.without_answer(task)
    (retrained,) = split.predict(subject.stand_in(task), rows, rows)
    guess = metrics(truth, None)
    raw = metrics(truth, answers.before)
    legacy = metrics(released_truth, answers.after) if len(answers.after) else {}
    anew = metrics(released_truth, retrained)
    return [
        Utility(task.name, metric, guess[metric], raw[metric], legacy.get(metric), anew[metric])
        for metric in guess
    ]


def decisions(
    task: str,
    answers: Answers,
    secrets: Sequence[Label],
    threshold: float | None,
    positive: str | None,
    *,
    stand_in: bool,
) -> Service:
    """How many of the service's decisions the release changes.

    With two classes a decision is whether the second, `positive`, scores over the threshold.
    With more it is the likeliest class. A number has decisions only if it is given a threshold.
    """
    before = answers.before_by_row.reshape(len(answers.after), -1)
    after = answers.after.reshape(before.shape)
    if before.shape[1] > 2:
        if threshold is not None:
            raise DripError(
                f'"{task}" has {before.shape[1]} classes, so one threshold decides nothing. '
                "Leave it out, and the likeliest class is the decision."
            )
        was, now = before.argmax(axis=1), after.argmax(axis=1)
    else:
        if before.shape[1] == 2:
            threshold = 0.5 if threshold is None else threshold
            if not 0 < threshold < 1:
                raise DripError(
                    f'the scores for "{task}" are probabilities, so the threshold must lie '
                    f"between 0 and 1, not at {threshold:g}."
                )
        if threshold is None:
            return Service(task, stand_in)
        was, now = before[:, -1] >= threshold, after[:, -1] >= threshold
    flips = [_flips(None, None, was, now, np.ones(len(was), dtype=bool), answers.released)]
    for secret in secrets:
        for name, members in _groups(secret[answers.released], answers.released):
            flips.append(_flips(secret.name, name, was, now, members, answers.released))
    return Service(task, stand_in, threshold, positive, tuple(flips))


def _flips(
    secret: str | None,
    group: str | None,
    was: np.ndarray,
    now: np.ndarray,
    members: np.ndarray,
    record: np.ndarray,
) -> Flips:
    was = was[members]
    now = now[members]
    records = len(np.unique(record[members]))
    flipped = float(np.mean(was != now))
    if was.dtype != bool:
        return Flips(secret, group, records, flipped)
    return Flips(
        secret,
        group,
        records,
        flipped,
        lost=float(np.mean(~now[was])) if was.any() else None,
        gained=float(np.mean(now[~was])) if not was.all() else None,
        positive_before=float(was.mean()),
        positive_after=float(now.mean()),
    )


def _groups(secret: Label, record: np.ndarray) -> list[tuple[str, np.ndarray]]:
    """The rows of each common class of a secret, or of each third of a number."""
    if secret.classes is None:
        third = np.ceil(secret.ranked().values * len(_THIRDS)) - 1
        groups = [(name, third == index) for index, name in enumerate(_THIRDS)]
    else:
        commonest = np.sort(np.argsort(-secret.counts(), kind="stable")[:_MOST_CLASSES_SHOWN])
        groups = [(secret.classes[index], secret.values == index) for index in commonest]
    return [group for group in groups if len(np.unique(record[group[1]])) >= FEWEST_IN_CLASS]


def with_calibration(service: Service, task: Label, answers: Answers) -> Service:
    """Whether probabilities still mean what they say. A number has none."""
    if task.classes is None or not task[answers.records].known.any():
        return service
    raw = _calibration(task[answers.records], answers.before)
    release = _calibration(task[answers.released], answers.after)
    return replace(service, raw_calibration=raw, release_calibration=release)


def _calibration(task: Label, probabilities: np.ndarray) -> Calibration:
    """Of the second class of two, or else of the class that is named."""
    probabilities = probabilities[task.known]
    truth = task.values[task.known]
    named = (
        np.ones(len(truth), int) if probabilities.shape[1] == 2 else probabilities.argmax(axis=1)
    )
    rows = pd.DataFrame(
        {"said": probabilities[np.arange(len(truth)), named], "was": truth == named}
    )
    bins = rows.groupby(np.ceil(rows["said"].rank(pct=True) * _CALIBRATION_BINS))
    means = bins.mean()
    error = np.average(np.abs(means["said"] - means["was"]), weights=bins.size())
    return Calibration(float(error), float(rows["said"].mean()), float(rows["was"].mean()))
