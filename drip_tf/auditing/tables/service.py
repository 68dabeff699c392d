"""What the real service makes of a released table."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from drip_tf.auditing import utility
from drip_tf.auditing.tables.subject import TableSubject
from drip_tf.data.columns.cells import as_numbers
from drip_tf.data.labels import Label
from drip_tf.data.service import Legacy
from drip_tf.errors import DripError
from drip_tf.names import fold, pair_columns

_OWN_ANSWERS = "the legacy model's answers"


def service_usefulness(
    subject: TableSubject,
    legacy: Legacy,
    task: Label | None,
    secrets: Sequence[Label],
    threshold: float | None,
) -> utility.Usefulness:
    """Without a task, the release should get the answers that the raw rows got."""
    audited = subject.cohort.audited
    own = legacy.scores(subject.records)
    after = legacy.scores(_completed(subject, legacy))
    if task is None:
        label = _own_answers(legacy, own)
        scored = [part[:, 0] if label.classes is None else part for part in (own, after)]
    else:
        label, scored = _against_label(legacy, task, threshold, own, after)
    answers = utility.answers_of(subject, scored[0][audited], scored[1])
    # Decisions are the service's own, on its own scale, whatever the label's order of classes.
    positive = _positive_class(legacy, label)
    decided = utility.answers_of(subject, own[audited], after)
    if own.shape[1] == 1 and threshold is None and label.classes is not None:
        threshold = 0.5 if own.min() >= 0 and own.max() <= 1 else None
    service = utility.decisions(label.name, decided, secrets, threshold, positive, stand_in=False)
    if task is not None and own.min() >= 0 and own.max() <= 1:
        service = utility.with_calibration(service, label, answers)
    return utility.Usefulness(utility.scores(subject, label, answers), service)


def _positive_class(legacy: Legacy, label: Label) -> str | None:
    """The second of the service's two classes, as the data spells it."""
    if legacy.classes is None or len(legacy.classes) != 2:
        return None
    spellings = {fold(name): name for name in label.classes or ()}
    return spellings.get(legacy.classes[1], legacy.classes[1])


def absent_columns(subject: TableSubject, legacy: Legacy) -> list[object]:
    """Those that the service reads and the release lacks."""
    present = pair_columns(legacy.columns, subject.release.columns)
    return [name for name in legacy.columns if name not in present]


def _completed(subject: TableSubject, legacy: Legacy) -> pd.DataFrame:
    """The audited rows of the release, with random raw values in the columns that it lacks."""
    generator = np.random.default_rng(subject.cohort.seed)
    rows = subject.release[subject.cohort.audited[subject.released.record]].reset_index(drop=True)
    for name in absent_columns(subject, legacy):
        donors = generator.integers(len(subject.records), size=len(rows))
        rows[name] = subject.records[name].array.take(donors)
    return rows


def _own_answers(legacy: Legacy, raw_scores: np.ndarray) -> Label:
    outputs = raw_scores.shape[1]
    if outputs == 1:
        return Label(_OWN_ANSWERS, raw_scores[:, 0], None)
    classes = legacy.classes or tuple(map(str, range(outputs)))
    return Label(_OWN_ANSWERS, raw_scores.argmax(axis=1).astype(float), classes)


def _against_label(
    legacy: Legacy, label: Label, threshold: float | None, *scores: np.ndarray
) -> tuple[Label, list[np.ndarray]]:
    """Bring a model's scores, those of raw rows first, into the form of predictions of `label`."""
    outputs = scores[0].shape[1]
    if label.classes is None:
        values = np.ones(1) if legacy.classes is None else as_numbers(pd.Series(legacy.classes))
        if len(values) == outputs and np.isfinite(values).all():
            return label, [part @ values for part in scores]
    elif outputs == 1:
        values = as_numbers(pd.Series(label.classes))
        probabilities = scores[0].min() >= 0 and scores[0].max() <= 1
        decides = probabilities or threshold is not None
        if len(values) == 2 and (decides or np.isnan(values).any() or set(values) == {0, 1}):
            middle = 0.5 if probabilities or threshold is None else threshold
            both = [np.hstack([2 * middle - part, part]) for part in scores]
            matching = _by_agreement(label, both[0])
            return label, [part @ matching for part in both]
        if np.isfinite(values).all():
            numbers = np.append(values, np.nan)[np.nan_to_num(label.values, nan=-1).astype(int)]
            return replace(label, values=numbers, classes=None), [part[:, 0] for part in scores]
    else:
        names = [fold(name) for name in label.classes]
        matching = np.equal.outer(np.array(legacy.classes or [""] * outputs), np.array(names))
        if matching.sum() < min(matching.shape) and outputs == len(names):
            matching = _by_agreement(label, scores[0])
        if matching.any():
            return label, [part @ matching for part in scores]
    raise DripError(
        f'the legacy model\'s {outputs} outputs are not predictions of "{label.name}". '
        "Name the column that it predicts as public, or give no public column."
    )


def _by_agreement(label: Label, raw_scores: np.ndarray) -> np.ndarray:
    """Which output is which class, if the model learned codes such as 0 and 1 for no and yes."""
    outputs = raw_scores.shape[1]
    centred = raw_scores - raw_scores[label.known].mean(axis=0)
    agreement = centred.T @ (label.values[:, None] == np.arange(outputs))
    return np.eye(outputs)[linear_sum_assignment(agreement, maximize=True)[1]]
