"""What a release could not take as it came, and how its rows compare with the training rows."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from drip_tf.names import listing
from drip_tf.sanitizers.order import OrderSample
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.levels.schema import Values
from drip_tf.sanitizers.table.release.drift import LevelCounts, drift_notices

_MOST_PAIRS = 20_000
_FEWEST_PEOPLE = 50  # fewer are no batch: a few requests can well be one person's


@dataclass(frozen=True)
class SeriesSample:
    """The different rows of the people whose hashes come first, so that its size is bounded."""

    pairs: np.ndarray = field(default_factory=lambda: np.empty((0, 2), dtype="uint64"))

    @classmethod
    def of(cls, person: np.ndarray, content: np.ndarray) -> Self:
        """Both are hashes."""
        first = np.argsort(person)[: 4 * _MOST_PAIRS]
        pairs = pd.DataFrame({"person": person[first], "content": content[first]})
        return cls(pairs.drop_duplicates().to_numpy()[:_MOST_PAIRS])

    def __add__(self, other: Self) -> Self:
        return self.of(*np.vstack([self.pairs, other.pairs]).T)

    @property
    def rows_each(self) -> float:
        """How many different rows a person has, on average."""
        people = len(np.unique(self.pairs[:, 0]))
        return len(self.pairs) / people if people >= _FEWEST_PEOPLE else 1.0


@dataclass
class ReleaseStats:
    """Those of chunks add up, so that a file gets each notice once."""

    fixed_notices: tuple[str, ...] = ()  # those that count nothing
    counts: Mapping[Hashable, LevelCounts] = field(default_factory=dict)
    series: SeriesSample = field(default_factory=SeriesSample)
    order: OrderSample = field(default_factory=OrderSample)
    unread: Counter[str] = field(default_factory=Counter)  # rows that lack a secret that is read
    rows: int = 0
    people: int = 0  # one for each row without a person, and for each person in each chunk

    def __add__(self, other: "ReleaseStats") -> "ReleaseStats":
        counts = dict(self.counts)
        for name, theirs in other.counts.items():
            counts[name] = counts[name] + theirs if name in counts else theirs
        return ReleaseStats(
            tuple(dict.fromkeys(self.fixed_notices + other.fixed_notices)),
            counts,
            self.series + other.series,
            self.order + other.order,
            self.unread + other.unread,
            self.rows + other.rows,
            self.people + other.people,
        )

    def count_unread(self, secrets: Sequence[Column], values: Values, rows: int) -> None:
        for secret in secrets:
            own = values.get(secret.name, np.full(rows, np.nan))
            is_read = secret.is_valid(own, secret.level(own)) & ~np.isnan(own)
            if count := rows - int(is_read.sum()):
                self.unread[str(secret.name)] += count

    def notices(self) -> list[str]:
        invalid = {
            name: counts.invalid
            for name, counts in self.counts.items()
            if counts.invalid and counts.column.role == "sanitized"
        }
        texts = []
        if invalid:
            texts.append(replaced_notice(invalid))
        if self.unread:
            counts = listing(f"{count:,} in {name}" for name, count in self.unread.items())
            texts.append(
                f"the model reads the secret, but some values are absent or unseen: {counts}. "
                "Those rows change more, and under a key they differ from a release that read them."
            )
        drift = drift_notices(self.counts, self.rows / max(self.people, 1))
        return [*texts, *self.fixed_notices, *drift]


def replaced_notice(invalid: Mapping[Hashable, int]) -> str:
    counts = listing(f"{count:,} in {name}" for name, count in invalid.items())
    return f"replaced unseen, rare or out-of-range values with valid ones: {counts}."
