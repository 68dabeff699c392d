"""Which rows train the sanitizer, which steer its search, and which are kept for its audit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from drip_tf.data.labels import FEWEST_IN_CLASS, Label
from drip_tf.errors import DripError

FEWEST_FOR_AUDIT = 100  # people with a secret
SMALL_TABLE = 5000  # rows. Under this, one model is erratic, and too few are left to validate on.
_FEWEST_TO_VALIDATE = 1000  # people
_HELD_OUT = 0.15  # of the rows, for the audit; on a large table as many again for the search
_FEWEST_HELD_OUT = 25
_MOST_HELD_OUT = 20_000
_MOST_TRAINING = 200_000
_GOLDEN_RATIO = 0.6180339887498949


class Parts(NamedTuple):
    """Row numbers, in random order."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


def split(
    secrets: Sequence[Label], generator: np.random.Generator, people: np.ndarray | None = None
) -> Parts:
    """The parts are stratified by the first secret, and never divide a person.

    `people` numbers each row's person from 0. Without it, each row is a person.
    """
    for secret in secrets:
        _check_classes(secret)
    rows = len(secrets[0])
    if people is None:
        people = np.arange(rows)
    labelled_rows = min(int(secret.known.sum()) for secret in secrets)
    labelled = min(len(np.unique(people[secret.known])) for secret in secrets)
    test_share = 0.0
    if labelled >= FEWEST_FOR_AUDIT:
        test_share = max(min(_HELD_OUT, _MOST_HELD_OUT / rows), _FEWEST_HELD_OUT / labelled)
    large = labelled_rows >= SMALL_TABLE and labelled >= _FEWEST_TO_VALIDATE
    validation_share = test_share if large else 0.0

    # Steps of the golden ratio spread evenly over [0, 1), so any interval of them samples every
    # class in proportion.
    secret_of_person = pd.Series(secrets[0].values).groupby(people).first().to_numpy()
    count = len(secret_of_person)
    order = np.lexsort([generator.random(count), secret_of_person])
    place = np.empty(count)
    place[order] = np.arange(count) * _GOLDEN_RATIO % 1
    part = np.digitize(place, [test_share, test_share + validation_share])[people]
    test = generator.permutation(np.flatnonzero(part == 0))
    validation = generator.permutation(np.flatnonzero(part == 1))
    train = generator.permutation(np.flatnonzero(part == 2))
    return Parts(train[:_MOST_TRAINING], validation, test)


def _check_classes(secret: Label) -> None:
    if secret.classes is None or secret.known.sum() < FEWEST_FOR_AUDIT:
        return
    second_largest = np.sort(secret.counts())[-2]
    if second_largest < FEWEST_IN_CLASS:
        raise DripError(
            f'"{secret.name}" has no two classes of {FEWEST_IN_CLASS} rows or more, so there is '
            "too little to learn from. If it is an identifier, leave it out with --drop and name "
            "another private column."
        )
