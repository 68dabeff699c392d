"""Records of any kind with their labels and their people."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from drip_tf.data.labels import Label
from drip_tf.data.people import number_people

_GOLDEN_RATIO = 0.6180339887498949


@dataclass(frozen=True)
class Dataset:
    """`records` is a table, or an array of vectors or images.

    Each label and `people`, which numbers the people from 0, have one entry for each record.
    """

    records: Any
    private: tuple[Label, ...]
    public: tuple[Label, ...]
    people: np.ndarray

    @classmethod
    def of(
        cls,
        records: Any,
        private: Sequence[Label],
        public: Sequence[Label] = (),
        people: np.ndarray | None = None,
    ) -> Self:
        """Without `people`, each record is a person. A secret holds for all of a person's records,
        so one that is known on some of them is filled in on the others."""
        people = number_people(people, len(records))
        secrets = tuple(_for_whole_people(secret, people) for secret in private)
        return cls(records, secrets, tuple(public), people)

    def __len__(self) -> int:
        return len(self.people)

    def __add__(self, other: Self) -> Self:
        """These records, and then those of another part of the same data, with other people."""
        if isinstance(self.records, pd.DataFrame):
            records = pd.concat([self.records, other.records], ignore_index=True)
        else:
            records = np.concatenate([self.records, other.records])
        return type(self)(
            records,
            tuple(map(Label.followed_by, self.private, other.private)),
            tuple(map(Label.followed_by, self.public, other.public)),
            np.concatenate([self.people, other.people + self.headcount]),
        )

    @cached_property
    def grouped(self) -> bool:
        """Whether anyone has several records."""
        return self.headcount < len(self)

    @property
    def headcount(self) -> int:
        return int(self.people.max(initial=-1)) + 1

    @cached_property
    def labelled_people(self) -> int:
        """How many people have the secret that is known least often."""
        return min(len(np.unique(self.people[secret.known])) for secret in self.private)

    def take(self, rows: np.ndarray) -> Self:
        """The records at these positions. A table's index counts from 0 again."""
        records = self.records.take(rows, axis=0)
        if isinstance(records, pd.DataFrame):
            records = records.reset_index(drop=True)
        private = tuple(secret[rows] for secret in self.private)
        public = tuple(task[rows] for task in self.public)
        return type(self)(records, private, public, number_people(self.people[rows], len(rows)))

    def split(
        self, shares: Sequence[float], generator: np.random.Generator, *, stratified: bool = True
    ) -> list[np.ndarray]:
        """Positions, in random order, of each of `shares` of the people, and last of the rest.

        No person is divided. Parts are `stratified` by the first secret, or else drawn by lot.
        """
        count = self.headcount
        if stratified:
            secret = pd.Series(self.private[0].values).groupby(self.people).first().to_numpy()
            order = np.lexsort([generator.random(count), secret])
            # Steps of the golden ratio spread evenly over [0, 1), so any interval of them samples
            # every class in proportion.
            place = np.empty(count)
            place[order] = np.arange(count) * _GOLDEN_RATIO % 1
        else:
            place = generator.permutation(count) / count
        part = np.digitize(place, np.cumsum(shares))[self.people]
        numbers = range(len(shares) + 1)
        return [generator.permutation(np.flatnonzero(part == number)) for number in numbers]

    def first_people(self, rows: np.ndarray, most: int) -> np.ndarray:
        """At most `most` of these positions: all of the person who comes first, and so on."""
        if len(rows) <= most:
            return rows
        turn = number_people(self.people[rows], len(rows))
        return rows[np.sort(np.argsort(turn, kind="stable")[:most])]


def _for_whole_people(secret: Label, people: np.ndarray) -> Label:
    if secret.known.all():
        return secret
    earlier = pd.Series(secret.values).groupby(people).ffill()
    return replace(secret, values=earlier.groupby(people).bfill().to_numpy())
