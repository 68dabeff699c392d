"""Working out what a model's outputs are, from its answers to raw records."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.data.columns.cells import as_levels, key_of
from drip_tf.data.labels import Label
from drip_tf.data.service.decisions import DecisionRule
from drip_tf.data.service.models import Form, Model, are_probabilities
from drip_tf.errors import DripError

_LEAST_AGREEMENT = 0.9  # of a model's scores with its own labels, for them to be its decisions
_NEAR_THE_RATE = 0.05  # the mean of a regression on 0 and 1 is the share of ones
_MOST_PLACES = 17  # decimals of a float
_LUCK = 2.0  # standard errors


@dataclass(frozen=True)
class Outputs:
    """From a model's inputs to scores. `classes` are the model's own, in the scores' order."""

    model: Model
    form: Form
    classes: tuple[Any, ...] = ()
    sign: int = 1  # an export of a binary SVC negates its margins, and k-means gives distances
    mirrored: bool = False  # whether two columns of margins are (−m, m), and not two logits

    def __call__(self, inputs: Any) -> np.ndarray:
        labels = self.model.labels(inputs) if self.form == "labels" else None
        return self.scores(self.model.answer(inputs).to_numpy() if labels is None else labels)

    def scores(self, values: np.ndarray) -> np.ndarray:
        if self.form == "labels":
            return _indicators(values[:, 0], self.classes).astype(float)
        values = self.sign * _finite(values)
        if self.form == "probabilities":
            values = values.clip(0, 1)
            return np.hstack([1 - values, values]) if values.shape[1] == 1 else values
        if self.form == "numbers" or values.shape[1] > 2:
            return values
        is_margin = values.shape[1] == 1 or self.mirrored
        margin = values[:, -1:] if is_margin else np.diff(values, axis=1)
        return np.hstack([-margin, margin])


def read_outputs(
    model: Model,
    answer: pd.DataFrame,
    labels: np.ndarray | None,
    task: Label | None,
    threshold: float | None,
) -> tuple[Outputs, DecisionRule]:
    """`labels` are the classes that the model itself gives these records, if it does."""
    values = answer.infer_objects().to_numpy()
    _refuse_constant(answer)
    class_lists = list(model.class_lists)
    if not isinstance(answer.columns, pd.RangeIndex):
        class_lists = [list(answer.columns)]

    own_cut = None
    if _are_labels(model, values, task):
        outputs = _of_labels(model, values[:, 0], class_lists)
    elif labels is not None and labels.shape[1] > 1:
        outputs = Outputs(model, "numbers")  # a classifier of several outputs
    elif labels is not None and (found := _like_labels(model, values, labels[:, 0], class_lists)):
        outputs, own_cut = found
    elif labels is not None and model.class_lists:
        values = labels  # its scores are something else, such as those of each pair of classes
        outputs = _of_labels(model, values[:, 0], class_lists)
    else:
        form = _form(model, _finite(values), task, threshold)
        outputs = _of_scores(model, values, form, class_lists)[0]

    scores = outputs.scores(values)
    cut = own_cut if threshold is None else threshold
    if outputs.form == "numbers":
        return outputs, DecisionRule(None, False, scores.shape[1], cut)
    is_declared = bool(class_lists) or outputs.form == "labels"
    classes = _class_names(outputs.classes, is_declared, scores, task)
    return outputs, DecisionRule(classes, outputs.form != "margins", len(classes), cut)


def _refuse_constant(answer: pd.DataFrame) -> None:
    if len(answer) > 1 and (answer == answer.iloc[0]).to_numpy().all():
        raise DripError(
            f"the legacy model gives all of {len(answer):,} raw records the same answer, so it "
            "does not get them as it expects. Check the names, order, spelling and scale of what "
            "it reads."
        )


def _finite(values: np.ndarray) -> np.ndarray:
    numbers = pd.DataFrame(values).infer_objects().to_numpy() if values.dtype == object else values
    if numbers.dtype.kind not in "fiub" or not np.isfinite(numbers).all():
        raise DripError(
            "the legacy model gave scores that are not numbers. Check how it treats missing values."
        )
    return numbers.astype(np.float64)


def _indicators(labels: np.ndarray, classes: Sequence[Any]) -> np.ndarray:
    codes, keys = as_levels(pd.Series(labels))
    known = np.array([key_of(name) for name in classes], dtype=object)
    return (np.array([*keys, None], dtype=object)[:, None] == known)[codes]


def _are_labels(model: Model, values: np.ndarray, task: Label | None) -> bool:
    """Whole numbers are classes if the model says so, or there are no more than the task has."""
    if values.shape[1] > 1 or (values.dtype.kind == "f" and model.form != "labels"):
        return False
    if values.dtype.kind not in "iu" or model.class_lists:
        return pd.notna(values).all()
    distinct = set(values[:, 0].tolist())
    classes = () if task is None else task.classes or ()
    return distinct == {0, 1} or len(distinct) <= len(classes)


def _of_labels(model: Model, labels: np.ndarray, class_lists: list[Sequence[Any]]) -> Outputs:
    """A model that only names a class has the probability 1 for it."""
    codes = as_levels(pd.Series(labels))[0]
    seen = sorted(labels[np.unique(codes, return_index=True)[1]].tolist(), key=_sort_key)
    complete = (names for names in class_lists if _indicators(labels, names).any(axis=1).all())
    return Outputs(model, "labels", tuple(next(complete, seen)))


def _sort_key(name: Any) -> tuple[float, str]:
    """Numbers by their size, and text as scikit-learn's `LabelEncoder` orders it."""
    try:
        return float(name), ""
    except (TypeError, ValueError):
        return np.inf, str(name)


def _of_scores(
    model: Model, values: np.ndarray, form: Form, class_lists: list[Sequence[Any]]
) -> list[Outputs]:
    """One reading for each list that could name the classes, and last one that numbers them."""
    count = max(values.shape[1], 2)
    mirrored = values.shape[1] == 2 and np.allclose(values[:, 0], -values[:, 1], atol=1e-5)
    fitting = [names for names in class_lists if len(names) == count]
    return [
        Outputs(model, form, tuple(names), mirrored=mirrored) for names in (*fitting, range(count))
    ]


def _like_labels(
    model: Model, values: np.ndarray, labels: np.ndarray, class_lists: list[Sequence[Any]]
) -> tuple[Outputs, float | None] | None:
    """The reading of the scores that gives the model's own labels, and any threshold of its own."""
    values = _finite(values)
    is_chance = values.shape[1] == 1 and _within_unit(values) and model.form != "margins"
    form: Form = "probabilities" if is_chance or are_probabilities(values) else "margins"
    seen = _of_labels(model, labels, []).classes
    readings = _of_scores(model, values, form, [*class_lists, seen])
    if form == "margins":
        readings += [replace(outputs, sign=-1) for outputs in readings]
    found = []
    for outputs in readings:
        scores = outputs.scores(values)
        named = _indicators(labels, outputs.classes)
        rule = DecisionRule(outputs.classes, form == "probabilities", len(outputs.classes))
        if rule.threshold is not None and named.any(axis=0).all():
            cut = _own_cut(scores[named[:, 0], 1], scores[named[:, 1], 1], rule.threshold)
            rule = replace(rule, cut=cut)
        agreement = named[np.arange(len(named)), rule.decide(scores)].mean()
        found.append((agreement, outputs, rule.cut))
    agreement, outputs, cut = max(found, key=lambda entry: entry[0])
    return (outputs, cut) if agreement >= _LEAST_AGREEMENT else None


def _own_cut(no: np.ndarray, yes: np.ndarray, usual: float) -> float | None:
    """The roundest threshold that parts the two, if there is one and the usual one does not."""
    low = no.max()
    high = yes.min()
    if low >= high or low <= usual < high:
        return None
    rounded = (round(float(low + high) / 2, places) for places in range(_MOST_PLACES))
    return next((cut for cut in rounded if low < cut < high), float(high))


def _within_unit(values: np.ndarray) -> bool:
    return bool(values.min() >= 0 and values.max() <= 1)


def _form(model: Model, values: np.ndarray, task: Label | None, threshold: float | None) -> Form:
    """What the scores are of a model that gives no labels besides."""
    count = values.shape[1]
    if are_probabilities(values):
        return "probabilities"
    if model.form == "margins" or (model.form == "probabilities" and count == 1):
        return model.form
    task = None if task is None else _as_classes(task, count)
    classes = 0 if task is None else len(task.classes or ())
    if count == 1:
        if task is None or classes != 2:
            return "probabilities" if model.class_lists and _within_unit(values) else "numbers"
        if _within_unit(values):
            return "probabilities"
        is_margin = model.form is None and _is_margin(values[:, 0], task)
        return "margins" if is_margin or threshold is not None else "numbers"
    # Only a task tells logits from a regression with several outputs.
    are_logits = model.form != "numbers" and (classes == count or 2 < classes < count)
    return "margins" if are_logits else "numbers"


def _is_margin(scores: np.ndarray, task: Label) -> bool:
    """Whether scores of either sign are margins, and not those of a regression on 0 and 1."""
    means = pd.Series(scores).groupby(task.values).mean().to_numpy()
    shares = task.counts() / max(task.known.sum(), 1)
    is_regression = _within_unit(means) and np.abs(shares - scores.mean()).min() < _NEAR_THE_RATE
    return scores.min() < 0 < scores.max() and not is_regression


def _as_classes(task: Label, most: int) -> Label:
    """A number that has at most so many values, with those as its classes."""
    distinct = np.unique(task.values[task.known])
    if task.classes is not None or len(distinct) > most:
        return task
    codes = np.where(task.known, np.searchsorted(distinct, task.values), np.nan)
    return replace(task, values=codes, classes=tuple(f"{value:.15g}" for value in distinct))


def _class_names(
    own: Sequence[Any], is_declared: bool, scores: np.ndarray, task: Label | None
) -> tuple[str, ...]:
    """The task's name for each of the model's classes, or else the model's own.

    Many models know their classes only as 0, 1, 2 ..., whatever the data calls them. Those are
    taken in sorted order, unless the raw records clearly show another.
    """
    names = list(map(_spelled, own))
    task = None if task is None else _as_classes(task, len(own))
    if task is None or task.classes is None:
        return tuple(names)
    keys = [key_of(name) for name in own]
    places = np.array([keys.index(key) if key in keys else -1 for key in map(key_of, task.classes)])
    are_codes = keys == list(map(str, range(len(own))))
    all_found = bool((places >= 0).all())
    is_certain = all_found and is_declared and (len(places) == len(own) or not are_codes)
    if not is_certain and len(places) <= len(own) and (are_codes or len(places) == len(own)):
        ordered = sorted(task.classes, key=_sort_key)
        in_order = np.array([ordered.index(name) for name in task.classes])
        usual = places if all_found else in_order
        places = _by_agreement(task, scores, usual)
        if not (all_found and np.array_equal(places, usual)):
            names = [f"class {name}" for name in names]
    for name, place in zip(task.classes, places, strict=True):
        if place >= 0:
            names[place] = name
    return tuple(names)


def _spelled(name: Any) -> str:
    return key_of(name) if isinstance(name, float | np.floating) else str(name).strip()


def _by_agreement(task: Label, scores: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """The output for each class: the `usual` one, unless others suit the labels beyond luck."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    truth = task.values[task.known].astype(int)
    if len(truth) < 2:
        return usual
    centred = scores[task.known] - scores[task.known].mean(axis=0)
    agreement = (truth[:, None] == np.arange(len(usual))).T @ centred
    best = linear_sum_assignment(agreement, maximize=True)[1]
    rows = np.arange(len(truth))
    gain = centred[rows, best[truth]] - centred[rows, usual[truth]]
    # The more classes there are, the more the best of all their orders gains by luck.
    luck = _LUCK * np.sqrt(scores.shape[1] - 2) * gain.std() / np.sqrt(len(gain))
    return best if gain.mean() > luck else usual
