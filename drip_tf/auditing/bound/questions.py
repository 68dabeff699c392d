"""What a bound covers of a secret: for each of some classes or bands, is a person in it?"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from drip_tf.data.labels import Label

_QUARTILES = (0.25, 0.5, 0.75)
# A class is covered if it has one in twenty of the planning people, but no fewer than five of
# them, and ten always suffice. They are a tenth of everyone, so this is the attackers' rule too.
_COMMON_SHARE = 0.05
_FEWEST_PLANNED = 5
_AMPLE_PLANNED = 10


class Questions(NamedTuple):
    """A secret is cut into parts: its classes, or a number's quarters."""

    part: np.ndarray  # of each record, and −1 where the secret is unknown
    names: list[str]
    inside: np.ndarray  # (questions, parts): whether the part is in the class or band


def needs_planning(secret: Label) -> bool:
    """Whether the questions depend on the data. The people who decide them cannot be counted."""
    return secret.classes is None or len(secret.classes) > 2


def questions_about(secret: Label, planning: np.ndarray) -> Questions:
    """`planning` has one record of each person from whom the questions may be chosen."""
    if secret.classes is None:
        return _bands(secret, planning)
    part = np.nan_to_num(secret.values, nan=-1).astype(int)
    covered = _common_classes(secret[planning]) if needs_planning(secret) else np.array([1])
    names = [secret.classes[index] for index in covered]
    return Questions(part, names, covered[:, None] == np.arange(len(secret.classes)))


def _common_classes(planned: Label) -> np.ndarray:
    counts = planned.counts()
    enough = np.clip(_COMMON_SHARE * counts.sum(), _FEWEST_PLANNED, _AMPLE_PLANNED)
    return np.flatnonzero(counts >= min(enough, max(counts.max(), 1)))


def _bands(secret: Label, planning: np.ndarray) -> Questions:
    """Every run of quarters. One that reaches the top is the rest of another, and leaks alike."""
    cuts = _cuts(secret.values[planning])
    part = np.where(secret.known, np.searchsorted(cuts, secret.values), -1)
    parts = np.arange(len(cuts) + 1)
    runs = list(combinations(parts, 2))
    inside = np.array([(first <= parts) & (parts < end) for first, end in runs])
    names = []
    for first, end in runs:
        start = f"{cuts[first - 1]:g} to" if first else "up to"
        names.append(f"{start} {cuts[end - 1]:g}")
    return Questions(part, names, inside)


def _cuts(values: np.ndarray) -> np.ndarray:
    """Between neighbouring values, as near to the quartiles as ties allow."""
    shares = pd.Series(values).value_counts(normalize=True).sort_index()
    distinct = shares.index.to_numpy()
    if len(distinct) < 2:
        return distinct if len(distinct) else np.zeros(1)
    share_below = shares.cumsum().to_numpy()[:-1]
    nearest = np.unique([np.abs(share_below - quartile).argmin() for quartile in _QUARTILES])
    return distinct[nearest] / 2 + distinct[nearest + 1] / 2
