"""What a column's cells show about their type, gathered chunk by chunk in bounded memory."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.data.notation.cells import (
    DOUBTFUL_GAPS,
    GAPS,
    any_match,
    clean,
    cleaned,
    decoded,
    encoded,
    matches,
    strings,
)
from drip_tf.data.notation.dates import UTC_OFFSET, Dates, SerialDates
from drip_tf.data.notation.numbers import Numbers
from drip_tf.data.notation.options import Hint, ReadOptions
from drip_tf.data.notation.words import OTHER_BOOLEANS, Booleans, MixedBooleans
from drip_tf.limits import MAX_CATEGORIES

ValueNotation = Numbers | Dates | SerialDates | Booleans

_REMEMBERED = 4 * MAX_CATEGORIES  # spellings, of which a category may have several
_EXAMPLES = 200  # enough to show how numbers or dates are written
_PROPOSING = 12  # the first distinct cells suggest the readings, and all cells test them
# A reading that misses so little is right, and the cells that it misses are slips.
_FEW_STRAYS = 3
_STRAY_SHARE = 0.02
_CODE = r"^[+\-]?(?:0\d|\d{19,}$)"  # a leading zero, or more digits than an integer surely holds
_TICKS = r"^[1-9]?\d(?:(?: ?[,;|] ?| )[1-9]?\d)*$"  # the numbers of one or more ticked boxes


@dataclass
class NotationTrial:
    """One way to read a column. `strays` has the first few cells that it misses, with their row."""

    reading: ValueNotation
    misfits: int = 0
    strays: dict[str, int] = field(default_factory=dict)
    whole: bool = True


class Survey:
    def __init__(self, hint: Hint, options: ReadOptions) -> None:
        self.hint = hint
        self.filled = 0
        self.spellings: Counter[str] = Counter()  # the first distinct cells, as they are written
        self.gaps: Counter[str] = Counter()
        self.trials: list[NotationTrial] = []
        self.marked = False  # some cell has a point or a comma
        self.coded = False  # some cell is a code, though it has only digits
        self.listed = True  # every cell is a small number or a list of them, as `2,10` is
        self.zoned = False  # some cell is a time with a UTC offset
        self._decimals = options.decimal or ".,"
        gaps = {*GAPS, *DOUBTFUL_GAPS, *options.missing} - set(options.not_missing)
        self._gaps = strings({"", *gaps})

    @property
    def bound(self) -> bool:
        """Whether a model insists on the type."""
        return self.hint.binding and self.hint.kind is not None

    def add(self, cells: pa.Array, rows: np.ndarray) -> None:
        """`rows` are the cells' positions in the table."""
        cells = encoded(cells)
        distinct = pa.record_batch(
            {
                "spelling": cells.dictionary,
                "text": clean(cells.dictionary),
                "count": np.bincount(cells.indices.to_numpy()),
            }
        )
        is_gap = pc.is_in(distinct["text"], self._gaps)
        self.gaps.update(_counted(distinct.filter(is_gap), "text"))
        distinct = distinct.filter(pc.invert(is_gap))
        if not len(distinct):
            return
        texts = distinct["text"]
        if not self.filled:
            self.trials = list(map(NotationTrial, self._propose(texts[:_PROPOSING].to_pylist())))
        self.filled += pc.sum(distinct["count"]).as_py()
        self._note_marks(texts)
        for trial in self.trials:
            _try(trial, distinct, cells, rows)
        all_fit = any(not trial.misfits for trial in self.trials)
        most = _EXAMPLES if all_fit else _REMEMBERED
        if len(self.spellings) < most:
            self.spellings.update(_counted(distinct[:most], "spelling"))
        self._drop_poor_trials()

    def examples(self, most: int | None = _EXAMPLES) -> list[str]:
        """The commonest cells, cleaned."""
        return cleaned(cell for cell, _ in self.spellings.most_common(most))

    def _propose(self, examples: list[str]) -> list[ValueNotation]:
        kind = self.hint.kind
        if kind == "text" and self.hint.binding:
            return []
        numbers = Numbers.proposals(examples, self._decimals)
        dates: list[ValueNotation] = [*Dates.proposals(examples)]
        if kind == "date" and not dates:
            dates = [Dates("%Y%m%d"), *map(SerialDates, numbers)]
        booleans: list[ValueNotation] = [Booleans()]
        if kind == "boolean":
            booleans += [*OTHER_BOOLEANS, MixedBooleans()]
        if not self.bound:
            return [*booleans, *dates, *numbers]
        if kind == "boolean":
            return booleans
        return dates if kind == "date" else [*numbers]

    def _note_marks(self, texts: pa.Array) -> None:
        notations = {type(trial.reading) for trial in self.trials}
        if Numbers in notations:
            self.marked = self.marked or any_match(texts, "[.,]")
            self.coded = self.coded or any_match(texts, _CODE)
            self.listed = self.listed and pc.all(matches(texts, _TICKS)).as_py()
        if Dates in notations:
            self.zoned = self.zoned or any_match(texts, UTC_OFFSET)

    def _drop_poor_trials(self) -> None:
        """Where a model insists on the type, the best one is held on to for the message."""
        best = min(self.trials, key=lambda trial: trial.misfits, default=None)
        needed = best if self.bound else None
        self.trials = [trial for trial in self.trials if trial is needed or self._is_close(trial)]

    def _is_close(self, trial: NotationTrial) -> bool:
        """Whether the cells that do not fit are few, or few words over and over (`unknown`)."""
        return len(trial.strays) <= _FEW_STRAYS or trial.misfits <= _STRAY_SHARE * self.filled


def _try(trial: NotationTrial, distinct: pa.RecordBatch, cells: pa.Array, rows: np.ndarray) -> None:
    """Read a chunk's distinct cells in the trial's way, and note those that do not fit."""
    values = trial.reading.parse(distinct["text"])
    if isinstance(trial.reading, Numbers):
        trial.whole = trial.whole and trial.reading.all_whole(distinct["text"], values)
    if not values.null_count:
        return
    unread = distinct.filter(values.is_null())
    trial.misfits += pc.sum(unread["count"]).as_py()
    room = max(_FEW_STRAYS + 1 - len(trial.strays), 0)
    for stray in unread.slice(0, room).to_pylist():
        first = pc.index(decoded(cells), stray["spelling"]).as_py()
        trial.strays.setdefault(stray["text"], int(rows[first]))


def _counted(distinct: pa.RecordBatch, key: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for text, count in zip(distinct[key].to_pylist(), distinct["count"].to_pylist(), strict=True):
        counts[text] += count
    return counts
