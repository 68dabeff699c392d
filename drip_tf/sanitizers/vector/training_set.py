"""The labelled vectors that a vector sanitizer learns from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from drip_tf.data.labels import Label, labels_beside
from drip_tf.data.people import read_people, sample_people
from drip_tf.data.splits import split_people
from drip_tf.errors import DripError, notice
from drip_tf.limits import SAMPLE_CELLS
from drip_tf.names import listing

MOST_CLASSES = 32
RAREST_CLASS = 5  # what a model learns of a rarer class would describe single rows
_SMALLEST_SAMPLE = 10_000  # vectors, however wide they are


@dataclass(frozen=True)
class TrainingSet:
    vectors: np.ndarray  # (rows, d) float64, none of them zero
    secret: Label  # with classes, and known in every row
    person: np.ndarray

    @classmethod
    def of(
        cls, vectors: np.ndarray, private: Any, groups: Any, generator: np.random.Generator
    ) -> Self:
        """Leave out, with a notice, the rows that there is nothing to learn from."""
        secret = _read_secret(private, len(vectors))
        person = read_people(groups, len(vectors))
        rows = _sample(vectors, secret, person, generator)
        common = _common_classes(secret[rows])
        rows = rows[common[secret.values[rows].astype(int)]]
        # The classes that are left are numbered anew.
        new_numbers = np.cumsum(common) - 1.0
        codes = new_numbers[secret.values[rows].astype(int)]
        names = np.array(secret.classes, dtype=object)[common]
        secret = Label(secret.name, codes, tuple(names))
        return cls(vectors[rows].astype(np.float64), secret, person[rows])

    @property
    def classes(self) -> np.ndarray:
        """Each row's class number."""
        return self.secret.values.astype(int)

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: np.ndarray) -> Self:
        return replace(
            self, vectors=self.vectors[rows], secret=self.secret[rows], person=self.person[rows]
        )

    def split(self, share: float, generator: np.random.Generator) -> tuple[Self, Self] | None:
        """The rest, and about `share` of the people. None if either has too little of a class."""
        held = split_people(self.classes, self.person, share, generator)
        parts = self[~held], self[held]
        rarest = min(part.secret.counts().min() for part in parts)
        return parts if rarest >= RAREST_CLASS else None


def _read_secret(private: Any, count: int) -> Label:
    if private is None:
        raise DripError("fit needs the secret of each vector: fit(vectors, private=labels).")
    secret, *others = labels_beside(private, count, "private")
    if others:
        raise DripError(
            "a vector sanitizer hides one secret. "
            "Join several into one label, such as 'female, young'."
        )
    if secret.classes is None or len(secret.classes) > MOST_CLASSES:
        raise DripError(
            f'"{secret.name}" is a number, or has more than {MOST_CLASSES} classes. A vector '
            "sanitizer hides classes: cut it into a few ranges, and give those as text."
        )
    return secret


def _sample(
    vectors: np.ndarray, secret: Label, person: np.ndarray, generator: np.random.Generator
) -> np.ndarray:
    """The numbers of the rows that have a secret and are not zero, or of a sample of them."""
    usable = np.flatnonzero(secret.known & vectors.any(axis=1))
    if len(usable) < len(vectors):
        notice(
            f'{len(vectors) - len(usable):,} vectors are zero or have no "{secret.name}". '
            "Training leaves them out."
        )
    most = max(SAMPLE_CELLS // vectors.shape[1], _SMALLEST_SAMPLE)
    rows = usable[sample_people(person[usable], most, generator)]
    if len(rows) < len(usable):
        notice(
            f"Training uses {len(rows):,} of the {len(usable):,} vectors, "
            "from people drawn at random."
        )
    return rows


def _common_classes(secret: Label) -> np.ndarray:
    """Whether each class has enough vectors to learn from."""
    common = secret.counts() >= RAREST_CLASS
    if common.sum() < 2:
        how_many = "only one class" if common.any() else "no class"
        raise DripError(
            f'"{secret.name}" has {how_many} with {RAREST_CLASS} or more vectors that are not '
            "zero. Give that many of two classes or more."
        )
    if not common.all():
        rare = np.array(secret.classes, dtype=object)[~common]
        notice(
            f"Classes with under {RAREST_CLASS} vectors are left out, and not hidden: "
            f"{listing(rare)}."
        )
    return common
