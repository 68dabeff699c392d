"""The labelled images that `fit` works with, and its split of them."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from drip_tf.data.images import read_labels, targets
from drip_tf.data.labels import Label
from drip_tf.errors import DripError, notice

FEWEST_IMAGES = 32  # one batch
FEWEST_FOR_AUDIT = 150  # which holds out 30
FEWEST_FOR_SEARCH = 500  # which compares λ1 on 50
MOST_CLASSES = 100
_MOST_HELD_OUT = 3_000
_PUBLIC_BINS = 5


@dataclass(frozen=True)
class LabelledImages:
    images: np.ndarray  # uint8 (N, H, W, C)
    secrets: list[Label]
    task: Label | None  # the public label

    @classmethod
    def of(cls, images: np.ndarray, private: Any, public: Any) -> Self:
        """The images that have every label. The others are left out, with a notice."""
        if private is None:
            raise DripError(
                "fit needs the attribute to hide. Pass one label for each image as private=."
            )
        secrets = read_labels(private, len(images), "private")
        tasks = [] if public is None else read_labels(public, len(images), "public")
        if len(tasks) > 1:
            raise DripError(
                "public takes one label. "
                "To keep several, join them into one class for each combination."
            )
        labels = [*secrets, *tasks]
        known = np.all([label.known for label in labels], axis=0)
        if not known.all():
            notice(
                f"{np.sum(~known):,} image(s) lack a label, "
                "and are left out of training and the audit."
            )
        if known.sum() < FEWEST_IMAGES:
            raise DripError(
                f"{known.sum()} labelled images are too few. "
                f"Give {FEWEST_IMAGES} at least, and thousands if you can."
            )
        for label in labels:
            _check_label(label[known])
        return cls(images, secrets, tasks[0] if tasks else None)[known]

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, rows: np.ndarray) -> Self:
        secrets = [secret[rows] for secret in self.secrets]
        task = None if self.task is None else self.task[rows]
        return type(self)(self.images[rows], secrets, task)


def _check_label(label: Label) -> None:
    if len(label.classes or ()) > MOST_CLASSES:
        raise DripError(
            f'"{label.name}" has over {MOST_CLASSES} classes, like an identifier. Merge rare ones.'
        )
    if not np.ptp(label.values):
        raise DripError(
            f'"{label.name}" is the same for all fully labelled images. Label more of them.'
        )


def classes_of(label: Label) -> np.ndarray:
    """A public number is cut into fifths, since its exact value could carry the secret."""
    if label.classes is not None:
        return targets(label)
    edges = np.quantile(label.values, np.arange(1, _PUBLIC_BINS) / _PUBLIC_BINS)
    fifths = np.searchsorted(edges, label.values)
    _, without_empty_ones = np.unique(fifths, return_inverse=True)
    return without_empty_ones


class Split(NamedTuple):
    """Row numbers, each part in random order."""

    train: np.ndarray
    validation: np.ndarray  # for the λ1 search: a tenth
    test: np.ndarray  # for the audit: a fifth


def split(secret: Label, searching: bool, seed: int) -> Split:
    """Deal the rows out in the order of their secret.

    That stratifies a number, or a class of one image, which scikit-learn's splitters refuse.
    """
    generator = np.random.default_rng(seed)
    count = len(secret)
    order = np.lexsort([generator.random(count), secret.values])
    # Of each `period` rows, two go to the audit and one to the search.
    period = max(10, 2 * count // _MOST_HELD_OUT)
    place = np.arange(count) % period
    test = np.isin(place, (0, period // 2)) & (count >= FEWEST_FOR_AUDIT)
    validation = (place == 1) & searching
    train = ~test & ~validation
    return Split(
        train=generator.permutation(order[train]),
        validation=generator.permutation(order[validation]),
        test=generator.permutation(order[test]),
    )
