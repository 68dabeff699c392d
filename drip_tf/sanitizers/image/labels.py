"""The labelled images that `fit` works with, and its split of them."""

from typing import Any

import numpy as np

from drip_tf.errors import DripError, notice
from drip_tf.records.images import read_labels, targets
from drip_tf.records.secrets import Secret

FEWEST_IMAGES, FEWEST_FOR_AUDIT, FEWEST_FOR_SEARCH = 32, 150, 500
MOST_CLASSES = 100
_MOST_HELD_OUT = 3_000
_PUBLIC_BINS = 5


def labelled(
    images: np.ndarray, private: Any, public: Any
) -> tuple[np.ndarray, list[Secret], Secret | None]:
    """The images that have every label, their secrets, and their public label."""
    if private is None:
        raise DripError(
            "fit needs the attribute to hide. Pass one label for each image as private=."
        )
    secrets = read_labels(private, len(images), "private")
    tasks = [] if public is None else read_labels(public, len(images), "public")
    if len(tasks) > 1:
        raise DripError(
            "public takes one label. To keep several, join them into one class for each combination."
        )
    known = np.all([label.known for label in (*secrets, *tasks)], axis=0)
    if not known.all():
        notice(
            f"{np.sum(~known):,} image(s) lack a label, and are left out of training and the audit."
        )
    if known.sum() < FEWEST_IMAGES:
        raise DripError(
            f"{known.sum()} labelled images are too few. Give {FEWEST_IMAGES} at least, and thousands if you can."
        )
    for label in (*secrets, *tasks):
        if len(label.classes or ()) > MOST_CLASSES:
            raise DripError(
                f'"{label.name}" has over {MOST_CLASSES} classes, like an identifier. Merge rare ones.'
            )
        if not np.ptp(label.values[known]):
            raise DripError(
                f'"{label.name}" is the same for all fully labelled images. Label more of them.'
            )
    return images[known], [secret[known] for secret in secrets], tasks[0][known] if tasks else None


def classes_of(label: Secret) -> np.ndarray:
    """A public number is kept to the nearest fifth of its distribution: its exact value could carry the secret."""
    if label.classes is not None:
        return targets(label)
    edges = np.quantile(label.values, np.arange(1, _PUBLIC_BINS) / _PUBLIC_BINS)
    return np.unique(np.searchsorted(edges, label.values), return_inverse=True)[1]


def split(secret: Secret, searching: bool, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows for training, for the λ1 search (a tenth) and for the audit (a fifth), stratified and in random order."""
    generator, count = np.random.default_rng(seed), len(secret)
    order = np.lexsort([generator.random(count), secret.values])
    period = max(10, 2 * count // _MOST_HELD_OUT)
    place = np.arange(count) % period
    test = np.isin(place, (0, period // 2)) & (count >= FEWEST_FOR_AUDIT)
    validation = (place == 1) & searching
    first, second, third = (
        generator.permutation(order[part]) for part in (~test & ~validation, validation, test)
    )
    return first, second, third
