"""What the service loses: its scores, its decisions and its calibration."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score, roc_auc_score

from drip_tf.auditing.folds import Split
from drip_tf.auditing.report import figures
from drip_tf.auditing.report.data import LEADING, Calibration, Flips, ServiceAudit, Utility
from drip_tf.auditing.subject import Subject
from drip_tf.data.columns.cells import as_numbers
from drip_tf.data.labels import FEWEST_IN_CLASS, Label
from drip_tf.data.service import DecisionRule, Service
from drip_tf.errors import DripError
from drip_tf.names import fold, listing

_CALIBRATION_BINS = 10
_MOST_CLASSES_SHOWN = 8  # of a secret
_OWN_ANSWERS = "the legacy model's answers"
_LEAST_GAP = 0.05  # in either, of two models that are far apart
_THIRDS = ("lowest third", "middle third", "highest third")


@dataclass(frozen=True)
class Usefulness:
    utility: list[Utility]
    service: ServiceAudit
    warnings: tuple[str, ...] = ()
    # For each audited raw record: its decision as indicators, or else the service's numbers.
    answers: np.ndarray | None = None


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

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> "Answers":
        return replace(self, before=change(self.before), after=change(self.after))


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
    rule = DecisionRule.for_label(task, threshold)
    split = subject.cohort.raw_split(task)
    views = [subject.raw] if subject.closed is None else [subject.raw, subject.closed]
    before, *after = split.predict(subject.stand_in(task), subject.raw, *views)
    answers = answers_of(subject, before, after[0] if after else np.empty(0))
    utility = scores(subject, task, answers)
    if not after:
        return Usefulness(utility, ServiceAudit(task.name, stand_in=True))
    audit = decisions(task.name, answers, secrets, rule, stand_in=True)
    return Usefulness(utility, with_calibration(audit, task, answers), (), _told(rule, before))


def service_usefulness(
    subject: Subject,
    service: Service,
    before: np.ndarray,
    after: np.ndarray,
    task: Label | None,
    secrets: Sequence[Label],
) -> Usefulness:
    """With the user's own model, for any kind of data.

    `before` are its scores of all raw records of the cohort, and `after` those of the audited
    records' rows in `subject.released`. Without a task, the release should get the answers that
    the raw records got.
    """
    rule = service.rule
    own = answers_of(subject, before[subject.cohort.audited], after)
    label = _own_answers(rule, before, own) if task is None else task
    label, predictions = _as_predictions(rule, label, own)
    utility = scores(subject, label, predictions)
    if not rule.decisions:
        utility = [entry for entry in utility if entry.metric != "accuracy"]
    audit = decisions(label.name, own, secrets, rule, stand_in=False)
    if task is None:
        return Usefulness(utility, audit, (), _told(rule, own.before))
    if rule.probabilities and label.classes is not None:
        matching = _matching(rule, label)
        audit = with_calibration(audit, label, own.map(lambda scores: scores @ matching))
    return Usefulness(utility, audit, _far_worse(subject, label, utility), _told(rule, own.before))


def _told(rule: DecisionRule, scores: np.ndarray) -> np.ndarray:
    scores = scores.reshape(-1, rule.outputs)
    if rule.decisions:
        return (rule.decide(scores)[:, None] == np.arange(len(rule.decisions))).astype(float)
    return (scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-30)


def _own_answers(rule: DecisionRule, before: np.ndarray, own: Answers) -> Label:
    """The decisions on raw records as a label. Of several numbers, that which is kept worst."""
    if rule.classes is not None:
        decided = rule.decide(before)
        return Label(_OWN_ANSWERS, np.where(decided < 0, np.nan, decided), rule.classes)
    if rule.outputs == 1:
        return Label(_OWN_ANSWERS, before[:, 0], None)
    worst = np.argmin(r2_score(own.before_by_row, own.after, multioutput="raw_values"))
    return Label(f"output {worst + 1} of the legacy model", before[:, worst], None)


def _as_predictions(rule: DecisionRule, label: Label, own: Answers) -> tuple[Label, Answers]:
    """Scores as `metrics` takes them. A label of codes becomes a number if the scores are one."""
    if rule.classes is None:
        return _from_numbers(rule, label, own)
    if label.classes is None:
        values = as_numbers(pd.Series(rule.classes))
        if np.isfinite(values).any():
            return label, own.map(lambda scores: _expected(rule, scores, values))
    elif (matching := _matching(rule, label)).any():
        return label, own.map(lambda scores: _by_class(rule, scores, matching))
    raise DripError(
        f'the legacy model\'s classes, {listing(rule.classes)}, are not those of "{label.name}". '
        "Name the column that it predicts as public, or give no public column."
    )


def _from_numbers(rule: DecisionRule, label: Label, own: Answers) -> tuple[Label, Answers]:
    """Of several outputs, the one that follows the label most closely is taken to predict it."""
    if label.classes is not None and len(label.classes) > 2:
        values = np.append(as_numbers(pd.Series(label.classes)), np.nan)
        if np.isnan(values[:-1]).any():
            raise DripError(
                f'the legacy model gives numbers, and "{label.name}" has classes. '
                "Name the column that it predicts as public, or give no public column."
            )
        numbers = values[np.nan_to_num(label.values, nan=-1).astype(int)]
        label = replace(label, values=numbers, classes=None)
    truth = pd.Series(label.values[own.records])
    with np.errstate(all="ignore"):  # an output may be constant
        correlations = pd.DataFrame(own.before).corrwith(truth).fillna(0).to_numpy()
    if label.classes is not None:
        output = np.abs(correlations).argmax()
        signs = np.array([-1, 1]) * (-1 if correlations[output] < 0 else 1)
        return label, own.map(lambda scores: (scores[:, [output]] - (rule.cut or 0)) * signs)
    errors = np.nansum((own.before - truth.to_numpy()[:, None]) ** 2, axis=0)
    return label, own.map(lambda scores: scores[:, errors.argmin()])


def _matching(rule: DecisionRule, label: Label) -> np.ndarray:
    """(the service's classes, the label's), and 1 where the two are one."""
    ours = [fold(name) for name in label.classes or ()]
    return np.array([[fold(name) == own for own in ours] for name in rule.classes or ()], float)


def _by_class(rule: DecisionRule, scores: np.ndarray, matching: np.ndarray) -> np.ndarray:
    """A column for each of the label's classes, of which the highest is the service's decision."""
    if rule.cut is not None:
        over = scores[:, 1:] - rule.cut
        over[over == 0] = np.finfo(float).tiny  # a score at the threshold is a yes
        scores = np.hstack([-over, over])
    return np.where(matching.any(axis=0), scores @ matching, scores.min() - 1)


def _expected(rule: DecisionRule, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The number that a classifier predicts. `values` are its classes, and NaN if not known."""
    known = np.isfinite(values)
    scores = scores[:, known]
    if not rule.probabilities:
        return values[known][scores.argmax(axis=1)]
    return scores @ values[known] / scores.sum(axis=1).clip(min=1e-12)


def _far_worse(subject: Subject, task: Label, utility: list[Utility]) -> tuple[str, ...]:
    """A warning if, on raw records, the service has under half of a stand-in's lead over guessing.

    That is how a model looks that is fed or read wrongly.
    """
    entry = next((entry for entry in utility if entry.metric in LEADING), None)
    if entry is None or entry.raw is None or entry.guess is None:
        return ()
    if entry.raw >= (1 + entry.guess) / 2:
        return ()  # no stand-in could lead by twice as much
    split = subject.cohort.raw_split(task)
    (prediction,) = split.predict(subject.stand_in(task), subject.raw, subject.raw)
    truth = task[subject.cohort.audited]
    reached = metrics(truth, prediction)[entry.metric]
    # About three standard errors of either metric.
    rows = truth.known.sum() / 9 if truth.classes is None else np.sort(truth.counts())[-2]
    luck = max(max(rows, 1) ** -0.5, _LEAST_GAP)
    if reached - entry.raw < max(entry.raw - entry.guess, luck):
        return ()
    warning = (
        f'On raw {subject.noun}s the legacy model predicts "{task.name}" far worse than a stand-in '
        f"does ({figures.label(entry.metric)} {entry.raw:.2f}, against {reached:.2f}). Check "
        "that it predicts this, and the order, spelling and scale of what it reads."
    )
    return (warning,)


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
    task: str, answers: Answers, secrets: Sequence[Label], rule: DecisionRule, *, stand_in: bool
) -> ServiceAudit:
    """How many of the service's decisions the release changes."""
    if not rule.decisions:
        return ServiceAudit(task, stand_in)
    was = rule.decide(answers.before_by_row.reshape(-1, rule.outputs))
    now = rule.decide(answers.after.reshape(-1, rule.outputs))
    groups: list[tuple[str | None, str | None, np.ndarray]]
    groups = [(None, None, np.ones(len(was), dtype=bool))]
    for secret in secrets:
        own = _groups(secret[answers.released], answers.released)
        groups += [(secret.name, name, members) for name, members in own]
    flips = [
        _flips(secret, name, was[members], now[members], answers.released[members], rule)
        for secret, name, members in groups
    ]
    positive = None if rule.threshold is None or rule.classes is None else rule.classes[1]
    return ServiceAudit(task, stand_in, rule.threshold, positive, tuple(flips))


def _flips(
    secret: str | None,
    group: str | None,
    was: np.ndarray,
    now: np.ndarray,
    record: np.ndarray,
    rule: DecisionRule,
) -> Flips:
    records = len(np.unique(record))
    flipped = float(np.mean(was != now))
    if rule.threshold is None:
        return Flips(secret, group, records, flipped)
    was = was == 1
    now = now == 1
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


def with_calibration(service: ServiceAudit, task: Label, answers: Answers) -> ServiceAudit:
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
