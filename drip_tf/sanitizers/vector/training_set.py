"""The labelled vectors that a vector sanitizer learns from."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from drip_tf.errors import DripError, notice
from drip_tf.limits import SAMPLE_CELLS
from drip_tf.names import listing
from drip_tf.records.people import read_labels, read_people, sample_people
from drip_tf.records.secrets import Secret
from drip_tf.records.splits import split_people

MOST_CLASSES = 32
RAREST_CLASS = 5  # what a model learns of a rarer class would describe single rows


@dataclass(frozen=True)
class TrainingSet:
    vectors: np.ndarray  # (rows, d) float64, none of them zero
    secret: Secret  # with classes, and known in every row
    person: np.ndarray

    @classmethod
    def of(
        cls, vectors: np.ndarray, private: Any, groups: Any, generator: np.random.Generator
    ) -> Self:
        """Leave out, with a notice, the rows that there is nothing to learn from."""
        if private is None:
            raise DripError("fit needs the secret of each vector: fit(vectors, private=labels).")
        (secret, *others), person = (
            read_labels(private, len(vectors), "private"),
            read_people(groups, len(vectors)),
        )
        if others:
            raise DripError(
                "a vector sanitizer hides one secret. Join several into one label, such as 'female, young'."
            )
        if secret.classes is None or len(secret.classes) > MOST_CLASSES:
            raise DripError(
                f'"{secret.name}" is a number, or has more than {MOST_CLASSES} classes. A vector sanitizer hides '
                "classes: cut it into a few ranges, and give those as text."
            )
        usable = secret.known & vectors.any(axis=1)
        if not usable.all():
            notice(
                f'{(~usable).sum():,} vectors are zero or have no "{secret.name}". Training leaves them out.'
            )
        rows = np.flatnonzero(usable)
        rows = rows[
            sample_people(person[rows], max(SAMPLE_CELLS // vectors.shape[1], 10_000), generator)
        ]
        if len(rows) < usable.sum():
            notice(
                f"Training uses {len(rows):,} of the {usable.sum():,} vectors, from people drawn at random."
            )
        common = secret[rows].counts() >= RAREST_CLASS
        if common.sum() < 2:
            raise DripError(
                f'"{secret.name}" has {"only one class" if common.any() else "no class"} with {RAREST_CLASS} or more '
                "vectors that are not zero. Give that many of two classes or more."
            )
        names = np.array(secret.classes, dtype=object)
        if not common.all():
            notice(
                f"Classes with under {RAREST_CLASS} vectors are left out, and not hidden: {listing(names[~common])}."
            )
        rows = rows[common[secret.values[rows].astype(int)]]
        codes = (np.cumsum(common) - 1.0)[secret.values[rows].astype(int)]
        return cls(
            vectors[rows].astype(np.float64),
            Secret(secret.name, codes, tuple(names[common])),
            person[rows],
        )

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
        """The rest, and about `share` of the people. None if a part would have too little of some class."""
        held = split_people(self.classes, self.person, share, generator)
        rest, part = self[~held], self[held]
        return (
            (rest, part)
            if min(rest.secret.counts().min(), part.secret.counts().min()) >= RAREST_CLASS
            else None
        )
