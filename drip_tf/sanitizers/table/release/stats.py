"""What a release could not take as it came, and how its rows compare with the training rows."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from drip_tf.names import listing
from drip_tf.sanitizers.order import OrderSample
from drip_tf.sanitizers.series import SeriesSample
from drip_tf.sanitizers.table.levels.column import Column
from drip_tf.sanitizers.table.levels.schema import Values
from drip_tf.sanitizers.table.release.drift import LevelCounts, drift_notices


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
