"""Whether the order of a release's records tells the secret, judged from a sample of them."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from drip_tf.data.columns.spelling import parse_text
from drip_tf.data.hashing import mix
from drip_tf.data.labels import Label
from drip_tf.errors import DripError

_MOST_ROWS = 12_000
_RUN = 48  # neighbours that are sampled together, so that blocks and patterns show
_FEWEST_ROWS = 20
_MOST_GUESSES = 3
_PATCHY = 0.1  # the share of gaps in a secret from which they could hide an order


@dataclass(frozen=True)
class OrderSample:
    """Runs of neighbouring records. Samples of chunks add up to one of the same bounded size."""

    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    private: tuple[str, ...] = ()  # the secrets' names

    @staticmethod
    def choose(position: np.ndarray) -> np.ndarray:
        """Which of the records at these positions to sample: the runs whose lots come first."""
        if len(position) <= _MOST_ROWS:
            return np.arange(len(position))
        lot = mix((position // _RUN + 1).astype("uint64"))
        return np.sort(np.argpartition(lot, _MOST_ROWS)[:_MOST_ROWS])

    @classmethod
    def of(
        cls,
        position: np.ndarray,
        person: np.ndarray,
        secrets: Mapping[str, pd.Series],
        guesses: np.ndarray,
        private: Sequence[Hashable],
    ) -> Self:
        """`secrets` has those that the records come with, and `guesses` the model's, as columns."""
        columns = {("position", ""): position, ("person", ""): person}
        columns |= {("secret", name): cells.to_numpy(object) for name, cells in secrets.items()}
        columns |= {("guess", str(at)): own for at, own in enumerate(guesses.T[:_MOST_GUESSES])}
        return cls(pd.DataFrame(columns), tuple(map(str, private)))

    def __add__(self, other: Self) -> Self:
        if self.rows.empty or other.rows.empty:
            return other if self.rows.empty else self
        rows = pd.concat([self.rows, other.rows], ignore_index=True)
        return type(self)(rows.iloc[self.choose(rows["position"].to_numpy())], self.private)

    def renumbered(self, numbers: np.ndarray, offset: int) -> Self:
        """In the order of `numbers`, which has one for each record from position `offset` on."""
        rows = self.rows.copy()
        rows["position", ""] = numbers[rows["position"].to_numpy() - offset]
        return type(self)(rows, self.private)

    def finding(self, room: float) -> str | None:
        """A sentence, if the order clearly leaks, and more than the `room` under the limit."""
        if len(self.rows) < _FEWEST_ROWS or room >= 1:
            return None
        from drip_tf.auditing.proxies import clearly_leaks, order_leak  # loads SciPy's statistics

        position = self.rows["position"].to_numpy()
        person = self.rows["person"].to_numpy()
        for label, subject in self._labels():
            with suppress(DripError):  # there are too few people to tell
                leak = order_leak(label, positions=position, groups=person)
                if clearly_leaks(leak) and leak.value > room:
                    return f"the order of the records gives {subject} away (leak {leak.value:.2f})"
        return None

    def _labels(self) -> Iterator[tuple[Label, str]]:
        """Each secret that the records have, and the model's guesses if any is masked or patchy."""
        lacking = []
        for name in self.private:
            cells = self.rows.get(("secret", name))
            if cells is None or cells.nunique() < 2 or cells.isna().mean() > _PATCHY:
                lacking.append(name)
            if cells is not None:
                with suppress(DripError):  # all are of one class
                    yield Label.of(_parsed(cells.reset_index(drop=True)), name), f'"{name}"'
        if "guess" in self.rows and (lacking or not self.private):
            subject = f'"{lacking[0]}"' if lacking else "the secret"
            for _, guess in self.rows["guess"].items():
                label = Label("guess", guess.to_numpy(float), None)
                yield label, f"the model's guess at {subject}"


def _parsed(cells: pd.Series) -> pd.Series:
    """A file's reader leaves a secret as text, since a release does not need it to make sense."""
    with suppress(ValueError, TypeError):
        return pd.to_numeric(cells)
    with suppress(DripError):
        return parse_text(cells)[0]
    return cells
