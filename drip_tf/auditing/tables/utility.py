"""What a released table is still good for, and how far it is from the raw one."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import r2_score, roc_auc_score

from drip_tf.auditing.report.data import ColumnChange
from drip_tf.errors import DripError
from drip_tf.names import fold
from drip_tf.records.features import as_levels, as_numbers, kind_of
from drip_tf.records.secrets import Secret
from drip_tf.records.service import Legacy


def metrics(label: Secret, prediction: np.ndarray | None) -> dict[str, float]:
    """AUC and accuracy, or R² and mean absolute error. Without a prediction, those of the best constant guess."""
    truth = label.values[label.known]
    if label.classes is None:
        if prediction is None:
            return {"r2": 0.0, "mae": float(np.abs(truth - np.median(truth)).mean())}
        guess = prediction[label.known]
        return {"r2": float(r2_score(truth, guess)), "mae": float(np.abs(truth - guess).mean())}
    if prediction is None:
        return {"auc": 0.5, "accuracy": float(label.counts().max() / len(truth))}
    scores = prediction[label.known]
    areas = [
        roc_auc_score(truth == c, scores[:, c])
        for c in label.scored_classes()
        if 0 < np.mean(truth == c) < 1
    ]
    return {
        "auc": float(np.mean(areas or [0.5])),
        "accuracy": float(np.mean(scores.argmax(axis=1) == truth)),
    }


def own_answers(legacy: Legacy, raw_scores: np.ndarray) -> Secret:
    """Without a public column, the task is to give the answers that the model gave on raw rows."""
    name = "the legacy model's answers"
    if raw_scores.shape[1] == 1:
        return Secret(name, raw_scores[:, 0], None)
    classes = legacy.classes or tuple(map(str, range(raw_scores.shape[1])))
    return Secret(name, raw_scores.argmax(axis=1).astype(float), classes)


def against_label(
    legacy: Legacy, label: Secret, *scores: np.ndarray
) -> tuple[Secret, list[np.ndarray]]:
    """Bring a model's scores, on raw rows first, into the form of predictions of `label`."""
    outputs = scores[0].shape[1]
    if label.classes is None:
        values = np.ones(1) if legacy.classes is None else as_numbers(pd.Series(legacy.classes))
        if len(values) == outputs and np.isfinite(values).all():
            return label, [part @ values for part in scores]
    elif outputs == 1:
        values = as_numbers(pd.Series(label.classes))
        if len(values) == 2 and (np.isnan(values).any() or set(values) == {0, 1}):
            return label, [np.hstack([1 - part, part]) for part in scores]
        if np.isfinite(values).all():
            numbers = np.append(values, np.nan)[np.nan_to_num(label.values, nan=-1).astype(int)]
            return replace(label, values=numbers, classes=None), [part[:, 0] for part in scores]
    else:
        same = np.array(
            [
                [mine == fold(name) for name in label.classes]
                for mine in legacy.classes or [""] * outputs
            ]
        )
        if same.sum() < min(same.shape) and outputs == len(label.classes):
            # The model learned coded labels, such as 0 and 1 for no and yes. Its raw answers tell which is which.
            agreement = scores[0].T @ (label.values[:, None] == np.arange(outputs))
            same = np.eye(outputs)[linear_sum_assignment(agreement, maximize=True)[1]]
        if same.any():
            return label, [part @ same for part in scores]
    raise DripError(
        f'the legacy model\'s {outputs} outputs are not predictions of "{label.name}". '
        "Name the column that it predicts as public, or give no public column."
    )


def comparable(raw: pd.Series, release: pd.Series) -> tuple[np.ndarray, np.ndarray, bool]:
    """Both columns as floats that are equal where the values are (NaN if missing), and whether they are amounts."""
    kind = kind_of(raw)
    if kind != "text":
        before, after = as_numbers(raw, kind), as_numbers(release, kind)
        if np.isnan(after).sum() == release.isna().sum():
            if np.float32 in (raw.dtype, release.dtype):
                before, after = before.astype(np.float32), after.astype(np.float32)
            return before, after, True
    codes, _ = as_levels(pd.concat([raw.astype(object), release.astype(object)], ignore_index=True))
    values = np.where(codes < 0, np.nan, codes)
    return values[: len(raw)], values[len(raw) :], False


def change(name: Hashable, raw: pd.Series, release: pd.Series) -> ColumnChange:
    before, after, ordered = comparable(raw, release)
    same = (before == after) | (np.isnan(before) & np.isnan(after))
    if ordered:
        same |= np.isclose(
            before, after, rtol=1e-14, atol=0
        )  # a trip through text can move the last bit
        after = np.where(same, before, after)
    _, codes = np.unique(np.concatenate([before, after]), return_inverse=True)
    gap = np.bincount(codes, np.repeat([1, -1], len(before))) / len(before)
    distance = np.abs(np.cumsum(gap)).max() if ordered else np.abs(gap).sum() / 2
    return ColumnChange(str(name), float(1 - same.mean()), float(distance))
