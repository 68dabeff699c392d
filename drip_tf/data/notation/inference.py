"""From the surveys of a file's columns to a notation for each. What is ambiguous is asked."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from drip_tf.data.notation.cells import DOUBTFUL_GAPS, GAPS, quoted
from drip_tf.data.notation.column import FileColumn, Notation
from drip_tf.data.notation.dates import Dates
from drip_tf.data.notation.numbers import Numbers, is_bound
from drip_tf.data.notation.options import ReadOptions
from drip_tf.data.notation.survey import NotationTrial, Survey
from drip_tf.data.notation.words import Booleans, Words
from drip_tf.errors import DripError

_MANY_VALUES = 20  # with fewer distinct values, a word among numbers is a category such as "5+"
_FEWEST_BOXES = 2  # that are ticked both first and second, for a column to look like tick boxes
_NOUNS = {"whole": "number", "number": "number", "date": "date", "boolean": "true or false value"}
T = TypeVar("T")


class Inference:
    """A column that shows the decimal mark, or the order of day and month, settles it for all."""

    def __init__(
        self, surveys: Mapping[str, Survey], options: ReadOptions, source: object, separator: str
    ) -> None:
        self._surveys = surveys
        self._options = options
        self._source = source
        self._separator = separator
        self.notes: list[str] = []
        self._fitting = {name: self._fit(name, survey) for name, survey in surveys.items()}
        self._settle_tick_boxes()
        decimal, day_first = self._shown(self._fitting)
        self.decimal = options.decimal or decimal
        self._day_first = day_first if options.day_first is None else options.day_first
        self._file_gaps = self._sure_gaps()
        self.marker = _marker(self._file_gaps, "")

    def column(self, name: str, header: str) -> FileColumn:
        notation = self._notation(name)
        if notation is None:
            return self._text_column(name, header)
        gaps = self._surveys[name].gaps
        marker = _marker(gaps, self.marker)
        return FileColumn(
            name=name,
            header=header,
            notation=notation,
            gaps=frozenset(gaps),
            marker=marker,
            filled=bool(self._surveys[name].filled),
        )

    def _settle_tick_boxes(self) -> None:
        """`2,10` is a number or two ticked boxes. Make such a column text, leave it, or ask."""
        ticks = {name: self._ticks(name) for name in self._fitting}
        decimal, _ = self._shown(name for name in ticks if not ticks[name])
        for name, cells in ticks.items():
            if not cells:
                continue
            likely = _look_ticked(cells)
            if self._surveys[name].hint.kind == "text" or (likely and decimal == "."):
                self._fitting[name] = []
            elif likely or decimal == "." or (decimal is None and self._separator == ","):
                example = next(",".join(boxes) for boxes in cells if len(boxes) > 1)
                raise DripError(
                    f'"{example}" in column "{name}" of {self._source} could be a number or two '
                    f'ticked boxes. Give --decimal "," for numbers, or --text "{name}" for boxes.'
                )

    def _ticks(self, name: str) -> list[list[str]]:
        """A column's cells as lists of boxes, if they could also be numbers with a comma."""
        survey = self._surveys[name]
        numeric = any(isinstance(trial.reading, Numbers) for trial in self._fitting[name])
        settled = self._options.decimal is not None or survey.hint.kind in ("whole", "number")
        if settled or not (numeric and survey.listed and survey.marked):
            return []
        cells = [text.split(",") for text in survey.examples()]
        no_box_twice = all(len(set(boxes)) == len(boxes) for boxes in cells)
        return cells if no_box_twice and max(map(len, cells)) > 1 else []

    def _shown(self, names: Iterable[str]) -> tuple[str | None, bool | None]:
        """The decimal mark, and whether days come first, by the columns that leave no doubt."""
        decimals = []
        orders = []
        for name in names:
            trials = self._fitting[name]
            reading = trials[0].reading if len(trials) == 1 else None
            if isinstance(reading, Numbers) and self._surveys[name].marked:
                decimals.append(reading.decimal)
            elif isinstance(reading, Dates):
                orders.append(reading.day_first)
        return _agreed(decimals), _agreed(orders)

    def _sure_gaps(self) -> Counter[str]:
        """The file's words for "missing", leaving out those that may be categories."""
        gaps: Counter[str] = Counter()
        for name, survey in self._surveys.items():
            for gap, count in survey.gaps.items():
                if survey.filled and (gap in GAPS or self._fitting[name]):
                    gaps[gap] += count
        return gaps

    def _fit(self, name: str, survey: Survey) -> list[NotationTrial]:
        """The readings that fit every cell; none for text."""
        hint = survey.hint
        if hint.kind == "text" and (hint.binding or set(survey.examples()) <= set(hint.categories)):
            return []
        if hint.intact and survey.zoned:
            return []
        trials = survey.trials
        if survey.coded and hint.kind not in ("whole", "number"):
            trials = [trial for trial in trials if not isinstance(trial.reading, Numbers)]
        if not trials:
            return []
        best = min(trials, key=lambda trial: trial.misfits)
        if not best.misfits:
            alike = (trial for trial in trials if type(trial.reading) is type(best.reading))
            return [trial for trial in alike if not trial.misfits]
        varied = len(survey.spellings) > _MANY_VALUES and not isinstance(best.reading, Booleans)
        if survey.bound:
            raise self._stray(name, best, list(best.strays))
        slips = list(best.strays)
        if isinstance(best.reading, Numbers):
            # Lists of ticked boxes, and numbers with top or bottom codes, are read as text.
            slips = [] if survey.listed else [text for text in slips if not is_bound(text)]
        if varied and slips:
            raise self._stray(name, best, slips)
        return []

    def _stray(self, name: str, trial: NotationTrial, slips: list[str]) -> DripError:
        text = slips[0]
        row = trial.strays[text]
        fix = f"Mend the cell, or give --missing {quoted(text)} if it means no value"
        if self._surveys[name].bound:
            like = "those that the model was fitted on"
        else:
            like = "the others"
            fix += f', or --text "{name}" if the column holds codes'
        return DripError(
            f'column "{name}" of {self._source} has {quoted(text)} in data row {row + 1:,}, '
            f"which is not a {_NOUNS[trial.reading.kind]} like {like}. {fix}."
        )

    def _notation(self, name: str) -> Notation | None:
        """None for text."""
        survey = self._surveys[name]
        trials = self._fitting[name]
        if not survey.filled:
            return self._empty_notation(survey)
        if not trials:
            return None
        reading = trials[0].reading
        in_doubt = len(trials) > 1
        if isinstance(reading, Numbers):
            if in_doubt:
                reading = replace(reading, decimal=self._decimal_of(name))
            whole = next(trial.whole for trial in trials if trial.reading == reading)
            return reading.styled(survey.examples(), whole=whole and survey.hint.kind != "number")
        if isinstance(reading, Dates) and in_doubt and reading.day_first is not None:
            reading = self._dates_of(name) or reading
        return reading.styled(survey.examples())

    def _empty_notation(self, survey: Survey) -> Notation | None:
        kind = survey.hint.kind
        if kind is None and not {"NaN", "nan"}.isdisjoint(survey.gaps):
            kind = "number"
        if kind in ("whole", "number"):
            return Numbers(decimal=self.decimal or ".", whole=kind == "whole")
        if kind == "date":
            return Dates()
        return Booleans() if kind == "boolean" else None

    def _dates_of(self, name: str) -> Dates | None:
        """For a column that both orders of day and month fit."""
        if self._day_first is None:
            example = quoted(self._surveys[name].examples()[0])
            raise DripError(
                f'the dates in column "{name}" of {self._source}, such as {example}, could have '
                "the day or the month first. Say which with --dates day-first or "
                "--dates month-first."
            )
        for trial in self._fitting[name]:
            if isinstance(trial.reading, Dates) and trial.reading.day_first == self._day_first:
                return trial.reading
        return None

    def _decimal_of(self, name: str) -> str:
        """For a column that both marks fit: it has neither, or three digits after each (1.234)."""
        survey = self._surveys[name]
        if self.decimal or not survey.marked:
            return self.decimal or "."
        marked = (text for text in survey.examples(most=None) if re.search("[.,]", text))
        example = next(marked, "1.234")
        place = f'{quoted(example)} in column "{name}" of {self._source}'
        if self._separator == "," and "," in example:
            self.notes.append(
                f'{place} is read as thousands. If the comma is a decimal mark, give --decimal ",".'
            )
        elif self._separator == ";" or "," in example:
            raise DripError(
                f"the mark in numbers such as {place} could set off decimals or thousands. "
                'Name the decimal mark: --decimal "." or --decimal ",".'
            )
        return "."

    def _text_column(self, name: str, header: str) -> FileColumn:
        survey = self._surveys[name]
        categories = survey.hint.categories
        kept = Counter({gap: n for gap, n in survey.gaps.items() if self._is_category(name, gap)})
        gaps = survey.gaps - kept
        cells = [cell for cell, _ in (survey.spellings + kept).most_common()]
        # The file's marker serves here only if it cannot be read back as a category.
        na_is_free = "NA" not in kept and "NA" not in categories
        usable = self.marker in GAPS or (self.marker == "NA" and na_is_free)
        return FileColumn(
            name=name,
            header=header,
            notation=Words.learn(cells, categories),
            gaps=frozenset(gaps),
            marker=_marker(gaps, self.marker if usable else ""),
        )

    def _is_category(self, name: str, gap: str) -> bool:
        """Whether a word that means "missing" among numbers is a category in this text column."""
        survey = self._surveys[name]
        if gap in self._options.missing or not gap:
            return False
        if gap in survey.hint.categories:
            return True
        if gap != "NA":
            return gap in DOUBTFUL_GAPS
        if survey.hint.categories or not survey.filled:
            return False
        return self._na_is_code(name)

    def _na_is_code(self, name: str) -> bool:
        """`NA` is Namibia or North America among other short words in capitals."""
        survey = self._surveys[name]
        missing_elsewhere = "NA" in self._file_gaps
        code = r"[A-Z]{2}" if missing_elsewhere else r"[A-Z]{2,4}"
        others = survey.examples()
        codes = [text for text in others if re.fullmatch(code, text) and text not in ("YES", "NO")]
        if len(codes) > len(others) / 2:
            self.notes.append(
                f'"NA" in column "{name}" is read as a code like "{codes[0]}". '
                "If it means no value: --missing NA."
            )
            return True
        if not missing_elsewhere and survey.hint.kind is None:
            self.notes.append(
                f'"NA" in column "{name}" is read as missing. '
                "If it is a category: --not-missing NA."
            )
        return False


def _look_ticked(cells: list[list[str]]) -> bool:
    """Whether pairs such as `2,10` are more like the numbers of boxes than like decimals."""
    pairs = [(int(boxes[0]), int(boxes[1])) for boxes in cells if len(boxes) > 1]
    seconds = {second for _, second in pairs}
    firsts = {int(boxes[0]) for boxes in cells}
    # Nobody writes 2.10 beside 2.4, or beside a plain 3.
    padded = any(second >= 10 and second % 10 == 0 for second in seconds)
    if padded and (min(seconds) < 10 or len(pairs) < len(cells)):
        return True
    rising = all(first < second for first, second in pairs)
    shared = len(seconds & firsts)
    return rising and shared >= _FEWEST_BOXES and shared >= len(seconds) / 2


def _agreed(votes: Iterable[T | None]) -> T | None:
    cast = set(votes) - {None}
    return cast.pop() if len(cast) == 1 else None


def _marker(gaps: Counter[str], default: str) -> str:
    """The commonest, though never a spreadsheet's report of a failed formula."""
    for gap, _ in gaps.most_common():
        if gap == "#N/A" or not gap.startswith("#"):
            return gap
    return default
