"""From the surveys of a file's columns to a notation for each. What stays ambiguous is asked, never guessed."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from drip_tf.errors import DripError
from drip_tf.io.tables.dialect import Column, Notation
from drip_tf.io.tables.inference.survey import Survey, Trial
from drip_tf.io.tables.notation.cells import DOUBTFUL_GAPS, GAPS, quoted
from drip_tf.io.tables.notation.dates import Dates
from drip_tf.io.tables.notation.numbers import Numbers
from drip_tf.io.tables.notation.words import Booleans, Words
from drip_tf.io.tables.options import ReadOptions

_MANY_VALUES = 20  # with fewer distinct values, a word among numbers is a category such as "5+"
_NOUNS = {"whole": "number", "number": "number", "date": "date", "boolean": "true or false value"}
T = TypeVar("T")


class Inference:
    """A column that shows the decimal mark or the order of day and month settles it for those that do not."""

    def __init__(
        self, surveys: Mapping[str, Survey], options: ReadOptions, source: object, separator: str
    ) -> None:
        self._surveys, self._options, self._source, self._separator = (
            surveys,
            options,
            source,
            separator,
        )
        self.notes: list[str] = []
        self._fitting = {name: self._fit(name, survey) for name, survey in surveys.items()}
        certain = [
            (surveys[name], trials[0].reading)
            for name, trials in self._fitting.items()
            if len(trials) == 1
        ]
        self.decimal = options.decimal or _agreed(
            reading.decimal
            for survey, reading in certain
            if isinstance(reading, Numbers) and survey.marked
        )
        shown = _agreed(reading.day_first for _, reading in certain if isinstance(reading, Dates))
        self._day_first = shown if options.day_first is None else options.day_first
        gaps: Counter[str] = Counter()
        for name, survey in surveys.items():
            if survey.filled:
                gaps.update(
                    {gap: n for gap, n in survey.gaps.items() if gap in GAPS or self._fitting[name]}
                )
        self._file_gaps = set(gaps)
        self.marker = _marker(gaps, "")

    def column(self, name: str, header: str) -> Column:
        survey, notation = self._surveys[name], self._notation(name)
        gaps, marker = Counter(survey.gaps), self.marker
        if notation is None:
            kept = {gap: count for gap, count in gaps.items() if self._is_category(name, gap)}
            gaps -= Counter(kept)
            cells = [cell for cell, _ in (survey.spellings + Counter(kept)).most_common()]
            notation = Words.learn(cells, survey.hint.categories)
            if marker not in GAPS and (
                marker != "NA" or marker in kept or marker in survey.hint.categories
            ):
                marker = ""
        return Column(
            name=name,
            header=header,
            notation=notation,
            gaps=frozenset(gaps),
            marker=_marker(gaps, marker),
        )

    def _fit(self, name: str, survey: Survey) -> list[Trial]:
        """The readings that fit every cell; none for text."""
        hint = survey.hint
        if hint.kind == "text" and (hint.binding or set(survey.examples()) <= set(hint.categories)):
            return []
        counted = hint.kind in ("whole", "number")
        trials = [
            t
            for t in survey.trials
            if counted or not (survey.coded and isinstance(t.reading, Numbers))
        ]
        fitting = [trial for trial in trials if not trial.misfits]
        if fitting or not trials:
            return [trial for trial in fitting if type(trial.reading) is type(fitting[0].reading)]
        best = min(trials, key=lambda trial: trial.misfits)
        if survey.bound or (
            len(survey.spellings) > _MANY_VALUES and not isinstance(best.reading, Booleans)
        ):
            text, row = next(iter(best.strays.items()))
            like = "those that the model was fitted on" if survey.bound else "the others"
            other = "" if survey.bound else f', or --text "{name}" if the column holds codes'
            raise DripError(
                f'column "{name}" of {self._source} has {quoted(text)} in data row {row + 1:,}, which is not a '
                f"{_NOUNS[best.reading.kind]} like {like}. "
                f"Mend the cell, or give --missing {quoted(text)} if it means no value{other}."
            )
        return []

    def _notation(self, name: str) -> Notation | None:
        survey, trials = self._surveys[name], self._fitting[name]
        kind = survey.hint.kind
        if not survey.filled:
            if kind in ("whole", "number") or (kind is None and set(survey.gaps) & {"NaN", "nan"}):
                return Numbers(decimal=self.decimal or ".", whole=kind == "whole")
            return Dates() if kind == "date" else Booleans() if kind == "boolean" else None
        if not trials:
            return None
        reading, examples = trials[0].reading, survey.examples()
        if isinstance(reading, Numbers):
            decimal = self._decimal_of(name, survey) if len(trials) > 1 else reading.decimal
            reading = replace(reading, decimal=decimal)
            whole = next(trial.whole for trial in trials if trial.reading == reading)
            return reading.styled(examples, whole=whole and kind != "number")
        if isinstance(reading, Dates) and len(trials) > 1 and reading.day_first is not None:
            if self._day_first is None:
                raise DripError(
                    f'the dates in column "{name}" of {self._source}, such as {quoted(examples[0])}, could have the '
                    "day or the month first. Say which with --dates day-first or --dates month-first."
                )
            readings = (trial.reading for trial in trials)
            reading = next(
                (r for r in readings if isinstance(r, Dates) and r.day_first == self._day_first),
                reading,
            )
        return reading.styled(examples)

    def _decimal_of(self, name: str, survey: Survey) -> str:
        """For a column that both marks fit: it has neither, or three digits after each (1.234)."""
        if self.decimal or not survey.marked:
            return self.decimal or "."
        example = next(
            (text for text in survey.examples(10_000) if re.search("[.,]", text)), "1.234"
        )
        if self._separator == "," and "," in example:
            self.notes.append(
                f'{quoted(example)} in column "{name}" of {self._source} is read as thousands. '
                'If the comma is a decimal mark, give --decimal ",".'
            )
        elif self._separator == ";" or "," in example:
            raise DripError(
                f'the mark in numbers such as {quoted(example)} in column "{name}" of {self._source} could set off '
                'decimals or thousands. Name the decimal mark: --decimal "." or --decimal ",".'
            )
        return "."

    def _is_category(self, name: str, gap: str) -> bool:
        """Whether a word that would mean "missing" among numbers is one of this text column's categories."""
        survey = self._surveys[name]
        if gap in self._options.missing or not gap:
            return False
        if gap in survey.hint.categories:
            return True
        if gap != "NA":
            return gap in DOUBTFUL_GAPS
        if survey.hint.categories or not survey.filled:
            return False
        others = survey.examples()
        longest = 2 if "NA" in self._file_gaps else 4
        codes = [
            text
            for text in others
            if re.fullmatch(rf"[A-Z]{{2,{longest}}}", text) and text not in ("YES", "NO")
        ]
        if len(codes) > len(others) / 2:
            self.notes.append(
                f'"NA" in column "{name}" is read as a code like "{codes[0]}". If it means no value: --missing NA.'
            )
            return True
        if "NA" not in self._file_gaps and survey.hint.kind is None:
            self.notes.append(
                f'"NA" in column "{name}" is read as missing. If it is a category: --not-missing NA.'
            )
        return False


def _agreed(votes: Iterable[T | None]) -> T | None:
    cast = set(votes) - {None}
    return cast.pop() if len(cast) == 1 else None


def _marker(gaps: Counter[str], default: str) -> str:
    """The commonest, though never a spreadsheet's report of a failed formula."""
    return next(
        (gap for gap, _ in gaps.most_common() if gap == "#N/A" or not gap.startswith("#")), default
    )
