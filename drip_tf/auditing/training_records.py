"""The labelled records that an informed attacker holds, joined to those that are audited.

The audited records come first, so a record's number is its place among them.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from drip_tf.auditing.cohort import Cohort
from drip_tf.data.labels import Label, named_labels, paired
from drip_tf.data.people import blank_as_missing, read_people
from drip_tf.errors import DripError
from drip_tf.names import by_caller, listing, option

_COMMON_CLASS = 0.2  # of the audited records. Training records that lack it are labelled otherwise.


def no_training_records() -> str:
    return (
        "The informed attacker learned from the audited records alone, fold by fold. With more "
        f"labelled records ({option('train')}) it may find more. If the sanitizer was fitted on "
        "these very records, the figure does not speak for new ones."
    )


@dataclass(frozen=True)
class Training:
    """What was given as `train`. `private` and `groups` are None if it is a table that has them."""

    records: Any
    private: Any = None
    groups: Any = None

    @classmethod
    def of(cls, train: Any, sanitizer: Any) -> Self | None:
        if train is None:
            return None
        if sanitizer is None:
            raise DripError(
                "training records serve the attacker who holds the sanitizer. "
                f"Give that too, with {option('sanitizer')}."
            )
        if not isinstance(train, tuple):
            return cls(train)
        if len(train) not in (2, 3):
            raise DripError("train must be (records, private) or (records, private, groups).")
        records, *labels = train
        index = records.index if isinstance(records, pd.DataFrame) else None
        return cls(records, *(paired(values, index, "the training labels") for values in labels))

    def secrets(self, names: list[Hashable], noun: str) -> dict[Hashable, Any]:
        """The training labels under the audited secrets' names. A single one needs no name."""
        if self.private is None:
            raise DripError(f"the training {noun}s need labels. Pass train=({noun}s, private).")
        named = named_labels(self.private, "private", noun)
        if len(named) == len(names) == 1:
            return {names[0]: next(iter(named.values()))}
        if absent := [name for name in names if str(name) not in named]:
            raise DripError(f"the training labels lack {listing(absent)}. Add them.")
        return {name: named[str(name)] for name in names}


def joined_labels(
    audited: Mapping[Any, Any], training: Mapping[Any, Any], count: int
) -> dict[Any, pd.Series]:
    """Each label for all records. Where the `count` training records lack it, it is unknown."""
    joined = {}
    for name, values in audited.items():
        own = _column(values)
        if name not in training:
            joined[name] = own.reindex(range(len(own) + count)) if count else own
            continue
        more = _column(training[name])
        if len(more) != count:
            raise DripError(
                f'"{name}" has {len(more):,} values for {count:,} training records. '
                "Give one for each."
            )
        joined[name] = pd.concat([own, more], ignore_index=True)
    return joined


def _column(values: Any) -> pd.Series:
    if getattr(values, "dtype", None) == np.float16:
        values = values.astype("float32")
    return pd.Series(blank_as_missing(values)).reset_index(drop=True)


def check_same_classes(secret: Label, audited: np.ndarray) -> None:
    """An attacker who learns other classes than it is scored on would find no leak."""
    if secret.classes is None or audited.all():
        return
    shares = secret[audited].counts() / audited.sum()
    absent = (shares >= _COMMON_CLASS) & (secret[~audited].counts() == 0)
    if absent.any():
        names = [f'"{secret.classes[index]}"' for index in np.flatnonzero(absent)]
        raise DripError(
            f'no training record has the class {listing(names)} of "{secret.name}". '
            "Label the training records as the audited ones are."
        )


def joined_cohort(
    audited: int, groups: Any, training: int, training_groups: Any, seed: int
) -> tuple[Cohort, np.ndarray]:
    """The cohort, and which of all the records are in it.

    A training record of an audited person is left out: nobody is scored whom a model trained on.
    """
    read_people(groups, audited)
    read_people(training_groups, training)
    identities = [
        pd.Series([None] * count if values is None else blank_as_missing(values), dtype=object)
        for values, count in ((groups, audited), (training_groups, training))
    ]
    people = read_people(pd.concat(identities).to_numpy(), audited + training)
    is_audited = np.arange(len(people)) < audited
    kept = is_audited | ~np.isin(people, people[is_audited])
    return Cohort(people[kept], is_audited[kept], seed), kept


def notes(
    kept: np.ndarray, groups: Any, training: Training | None, training_groups: Any
) -> list[str]:
    """On people who are, or may be, both audited and among the training records."""
    if groups is not None and training is not None and training_groups is None:
        name_them = by_caller(
            command="name their people in --train too",
            python="pass train=(records, private, groups)",
        )
        return [
            "The training records have no groups, so they were taken to be of other people. "
            f"If some are of audited people, {name_them}."
        ]
    if kept.all():
        return []
    return [
        f"{np.count_nonzero(~kept):,} training records are of audited people, and were left out. "
        "If the sanitizer was fitted on them, the figure does not speak for new people."
    ]


def check_unseen(audited: np.ndarray, training: np.ndarray) -> None:
    """Refuse training records that are the audited ones. Both are given as a hash of each record.

    Other people's records repeat a unique one about twice as often as the audited records have
    pairs (Good, 1953).
    """
    hashes, counts = np.unique(audited, return_counts=True)
    singles = hashes[counts == 1]
    by_chance = 2 * np.count_nonzero(counts == 2) * len(training) / len(audited)
    repeated = np.count_nonzero(np.isin(singles, training))
    if repeated > 2 * by_chance + 10 + 0.05 * len(singles):
        raise DripError(
            f"{repeated:,} of the audited records are among the training records too, and an "
            "attacker must be scored on people whom nothing trained on. "
            f"Give other records as {option('train')}, or leave it out."
        )
