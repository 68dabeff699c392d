"""What a column's cells show about their type, gathered chunk by chunk in bounded memory."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.io.tables.notation.cells import (
    DOUBTFUL_GAPS,
    GAPS,
    any_match,
    clean,
    decoded,
    encoded,
    strings,
)
from drip_tf.io.tables.notation.dates import Dates, SerialDates
from drip_tf.io.tables.notation.numbers import Numbers, all_whole
from drip_tf.io.tables.notation.words import OTHER_BOOLEANS, Booleans
from drip_tf.io.tables.options import Hint, ReadOptions
from drip_tf.limits import MAX_CATEGORIES

Reading = Numbers | Dates | SerialDates | Booleans
_REMEMBERED = 4 * MAX_CATEGORIES  # spellings, of which a category may have several
_EXAMPLES = 200  # enough to show how numbers or dates are written
_FEW_STRAYS = 3
_STRAY_SHARE = 0.02


@dataclass
class Trial:
    """One way to read a column, and the cells that it cannot read."""

    reading: Reading
    misfits: int = 0
    strays: dict[str, int] = field(
        default_factory=dict
    )  # the first few distinct misfits, each with its row
    whole: bool = True


class Survey:
    def __init__(self, hint: Hint, options: ReadOptions) -> None:
        self.hint = hint
        self.filled = 0
        self.spellings: Counter[str] = Counter()  # the first distinct cells, as they are written
        self.gaps: Counter[str] = Counter()
        self.trials: list[Trial] = []
        self.marked = False  # some cell has a point or a comma
        self.coded = False  # some cell has a leading zero, or more digits than a number holds
        self._decimals = options.decimal or ".,"
        self._gaps = strings(
            list({*GAPS, *DOUBTFUL_GAPS, *options.missing} - {*options.not_missing} | {""})
        )

    def add(self, cells: pa.Array, rows: np.ndarray) -> None:
        """`rows` are the cells' positions in the table."""
        cells = encoded(cells)
        spellings, counts = cells.dictionary, pa.array(np.bincount(cells.indices.to_numpy()))
        texts = clean(spellings)
        gap = pc.is_in(texts, self._gaps)
        for text, count in zip(
            texts.filter(gap).to_pylist(), counts.filter(gap).to_pylist(), strict=True
        ):
            self.gaps[text] += count
        spellings, texts, counts = (
            array.filter(pc.invert(gap)) for array in (spellings, texts, counts)
        )
        if not len(texts):
            return
        if not self.filled:
            self.trials = [Trial(reading) for reading in self._propose(texts[:12].to_pylist())]
        self.filled += pc.sum(counts).as_py()
        if any(isinstance(trial.reading, Numbers) for trial in self.trials):
            self.marked = self.marked or any_match(texts, "[.,]")
            self.coded = self.coded or any_match(texts, r"^[+\-]?(?:0\d|\d{19,}$)")
        for trial in self.trials:
            values = trial.reading.parse(texts)
            if isinstance(trial.reading, Numbers):
                trial.whole = trial.whole and all_whole(values, texts)
            if values.null_count:
                unread = values.is_null()
                trial.misfits += pc.sum(counts.filter(unread)).as_py()
                for spelling in spellings.filter(unread)[
                    : max(_FEW_STRAYS + 1 - len(trial.strays), 0)
                ]:
                    row = rows[pc.index(decoded(cells), spelling).as_py()]
                    trial.strays.setdefault(clean(strings([spelling.as_py()]))[0].as_py(), int(row))
        most = _EXAMPLES if any(not trial.misfits for trial in self.trials) else _REMEMBERED
        if len(self.spellings) < most:
            self.spellings.update(
                dict(zip(spellings[:most].to_pylist(), counts[:most].to_pylist(), strict=True))
            )
        # The best one is held on to for the message, where a model insists on the type.
        best = min(self.trials, key=lambda trial: trial.misfits, default=None)
        self.trials = [
            trial for trial in self.trials if self.is_close(trial) or (self.bound and trial is best)
        ]

    @property
    def bound(self) -> bool:
        return self.hint.binding and self.hint.kind is not None

    def is_close(self, trial: Trial) -> bool:
        """Whether the cells that do not fit are few, or few words over and over (`unknown`)."""
        return len(trial.strays) <= _FEW_STRAYS or trial.misfits <= _STRAY_SHARE * self.filled

    def examples(self, most: int = _EXAMPLES) -> list[str]:
        return clean(strings([cell for cell, _ in self.spellings.most_common(most)])).to_pylist()

    def _propose(self, examples: list[str]) -> list[Reading]:
        kind = self.hint.kind
        if kind == "text" and self.hint.binding:
            return []
        numbers = Numbers.proposals(examples, self._decimals)
        dates: list[Reading] = [*Dates.proposals(examples)]
        booleans: list[Reading] = [Booleans(), *(OTHER_BOOLEANS if kind == "boolean" else ())]
        if kind == "date":
            dates = dates or [Dates("%Y%m%d"), *map(SerialDates, numbers)]
        if not self.bound:
            return [*booleans, *dates, *numbers]
        return booleans if kind == "boolean" else dates if kind == "date" else [*numbers]
