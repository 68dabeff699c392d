"""What a release could not take as it came, and how its rows compare with the training rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from drip_tf.names import listing
from drip_tf.sanitizers.table.columns import Column
from drip_tf.sanitizers.table.drift import Batch

_FIT_AGAIN = "To release one as it is, fit again with --keep."


@dataclass
class Tally:
    """Tallies of chunks add up, so that a file gets each notice once."""

    invalid: Counter[str] = field(default_factory=Counter)
    unknown: tuple[str, ...] = ()
    identifiers: tuple[str, ...] = ()
    absent_groups: tuple[str, ...] = ()
    in_index: tuple[str, ...] = ()
    batch: Batch = field(default_factory=Batch)
    unread: Counter[str] = field(default_factory=Counter)

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.invalid + other.invalid,
            _union(self.unknown, other.unknown),
            _union(self.identifiers, other.identifiers),
            _union(self.absent_groups, other.absent_groups),
            _union(self.in_index, other.in_index),
            self.batch + other.batch,
            self.unread + other.unread,
        )

    def count_unread(self, secrets: Sequence[Column], levels: np.ndarray) -> None:
        """`levels` is (rows, secrets), with −1 for a value that is absent or not known."""
        for secret, own in zip(secrets, levels.T, strict=True):
            if count := int((own < 0).sum()):
                self.unread[str(secret.name)] += count

    def forget(self, column: str) -> None:
        """Say nothing of a column that the user expects to be left out."""
        self.unknown = tuple(name for name in self.unknown if name != column)
        self.identifiers = tuple(name for name in self.identifiers if name != column)

    def notices(self) -> list[str]:
        texts = []
        if self.invalid:
            counts = listing(f"{count:,} in {name}" for name, count in self.invalid.items())
            texts.append(f"replaced unseen, rare or out-of-range values with valid ones: {counts}.")
        if self.unread:
            counts = listing(f"{count:,} in {name}" for name, count in self.unread.items())
            texts.append(
                f"the model reads the secret, but some values are absent or unseen: {counts}. "
                "Those rows change more, and under a key they differ from a release that read them."
            )
        if self.unknown:
            names = listing(self.unknown)
            texts.append(f"left out columns that the model has never seen: {names}. {_FIT_AGAIN}")
        if self.identifiers:
            names = listing(self.identifiers)
            texts.append(f"left out identifiers and free text: {names}. {_FIT_AGAIN}")
        if self.absent_groups:
            texts.append(
                f"the rows lack {listing(self.absent_groups)}, so each got noise of its own. If a "
                "person has several, they leak more than the model's audit says. Add that column."
            )
        if self.in_index:
            texts.append(
                f"the index holds {listing(self.in_index)}, which the release must not pass on. "
                "It is left out of the release's index."
            )
        return texts + self.batch.notices()


def _union(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(first + second))
