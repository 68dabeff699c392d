"""The way in: vectors and labels as the user gave them, and the service that reads them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from drip_tf.data.dataset import Dataset
from drip_tf.data.labels import Label, named_labels, paired
from drip_tf.data.people import sample_people
from drip_tf.data.service import DecisionRule, Service
from drip_tf.data.vectors import as_floats, check_not_packed, check_vectors
from drip_tf.errors import DripError, notice
from drip_tf.limits import SAMPLE_CELLS
from drip_tf.names import listing, option
from drip_tf.sanitizers.fitting import labelled_array
from drip_tf.sanitizers.vector.form import VectorForm

MOST_CLASSES = 32
RAREST_CLASS = 5  # what a model learns of a rarer class would describe single vectors
_SMALLEST_SAMPLE = 10_000  # vectors, however wide they are

Search = list[dict[str, float]]
"""Each setting tried, with what was measured there."""


@dataclass(frozen=True)
class VectorTask:
    """`data` has no zero vector. Without `legacy`, a stand-in learns its first public label."""

    data: Dataset
    form: VectorForm
    legacy: Service | None
    rule: DecisionRule | None  # of the service, and None without one
    threshold: float | None
    has_groups: bool


def read_task(
    X: Any,
    *,
    private: Any,
    public: Any,
    scores: Any,
    groups: Any,
    legacy: Any,
    threshold: float | None,
    generator: np.random.Generator,
) -> VectorTask:
    vectors = check_vectors(X, keep_type=True)
    check_not_packed(vectors)
    data = labelled_array(vectors, X, private=private, public=public, groups=groups, noun="vector")
    if scores is not None:
        if legacy is not None:
            raise DripError(
                f"{option('legacy')} and {option('scores')} both stand for the service. "
                "Give one of the two."
            )
        index = X.index if hasattr(X, "columns") else None
        own = _read_scores(paired(scores, index, "scores"), len(data))
        data = replace(data, public=(own, *data.public))
    data = usable(data, generator)

    target = next(iter(data.public), None)
    service = None
    rule = None
    if legacy is not None:
        service = Service.of(legacy, data.records, task=target, threshold=threshold)
        rule = service.rule
    elif target is not None:
        _check_target(target, threshold)
        rule = DecisionRule.for_label(target, threshold)
    elif threshold is not None:
        raise DripError(f"{option('threshold')} is the service's. Give {services()} too.")
    form = VectorForm.of(data.records)
    return VectorTask(data, form, service, rule, threshold, groups is not None)


def services() -> str:
    return f"{option('legacy')}, {option('scores')} or {option('public')}"


def usable(data: Dataset, generator: np.random.Generator) -> Dataset:
    """Leave out, with a notice, the vectors and classes that there is nothing to learn from."""
    has_secret = np.any([secret.known for secret in data.private], axis=0)
    rows = np.flatnonzero(has_secret & data.records.any(axis=1))
    if len(rows) < len(data):
        names = listing(f'"{secret.name}"' for secret in data.private)
        notice(
            f"{len(data) - len(rows):,} vectors are zero or have no {names}. "
            "Training leaves them out."
        )
    most = max(SAMPLE_CELLS // data.records.shape[1], _SMALLEST_SAMPLE)
    if len(rows) > most:
        notice(f"Training uses {most:,} of the {len(rows):,} vectors, from people drawn at random.")
        rows = rows[sample_people(data.people[rows], most, generator)]
    data = data.take(rows)
    data = replace(data, private=tuple(map(_without_rare_classes, data.private)))
    return data.take(np.flatnonzero(np.any([secret.known for secret in data.private], axis=0)))


def in_float64(data: Dataset) -> Dataset:
    return replace(data, records=as_floats(data.records, "float64"))


def classes_of(data: Dataset) -> np.ndarray:
    """Each vector's class, for a method that hides one secret with classes."""
    return data.private[0].values.astype(int)


def split_in_two(
    data: Dataset, share: float, generator: np.random.Generator
) -> tuple[Dataset, Dataset] | None:
    """The rest, and about `share` of the people. None if either has too little of a class."""
    held, rest = (data.take(np.sort(rows)) for rows in data.split([share], generator))
    rarest = min(part.private[0].counts().min() for part in (held, rest))
    return (rest, held) if rarest >= RAREST_CLASS else None


def _without_rare_classes(secret: Label) -> Label:
    if secret.classes is None:
        if len(np.unique(secret.values[secret.known])) < 2:
            raise DripError(f'"{secret.name}" has one value for all vectors that are not zero.')
        return secret
    common = secret.counts() >= RAREST_CLASS
    if common.sum() < 2:
        how_many = "only one class" if common.any() else "no class"
        raise DripError(
            f'"{secret.name}" has {how_many} with {RAREST_CLASS} or more vectors that are not '
            "zero. Give that many of two classes or more."
        )
    if common.sum() > MOST_CLASSES:
        raise DripError(
            f'"{secret.name}" has {common.sum()} classes, and a vector sanitizer hides '
            f"{MOST_CLASSES} at most. Join them into fewer."
        )
    names = np.array(secret.classes, dtype=object)
    if not common.all():
        notice(
            f"Classes with under {RAREST_CLASS} vectors are left out, and not hidden: "
            f"{listing(names[~common])}."
        )
    numbers = np.append(np.where(common, np.cumsum(common) - 1.0, np.nan), np.nan)
    values = numbers[np.nan_to_num(secret.values, nan=-1).astype(int)]
    return Label(secret.name, values, tuple(names[common]))


def _read_scores(scores: Any, count: int) -> Label:
    """They are numbers even if they take few values."""
    (name, values), *others = named_labels(scores, "scores", "vector").items()
    try:
        numbers = np.asarray(values, dtype="float64")
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if others or numbers.shape != (count,):
        raise DripError(
            f"{option('scores')} takes the number that the service gave for each of the "
            f"{count:,} vectors. For several, give {option('legacy')}."
        )
    return Label(name, np.where(np.isfinite(numbers), numbers, np.nan), None)


def _check_target(target: Label, threshold: float | None) -> None:
    known = target.values[target.known]
    if len(np.unique(known)) < 2:
        raise DripError(
            f'"{target.name}" is the same for all vectors, so there is nothing to keep.'
        )
    is_cut = target.classes is None and isinstance(threshold, int | float)
    if is_cut and not known.min() <= threshold <= known.max():
        raise DripError(
            f"the service's scores run from {known.min():g} to {known.max():g}, so a threshold of "
            f"{threshold:g} decides nothing. Give it on their scale."
        )
