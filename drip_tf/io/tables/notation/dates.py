"""Dates as a file spells them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.io.tables.notation.cells import matches
from drip_tf.io.tables.notation.numbers import Numbers
from drip_tf.io.tables.options import Kind

_ISO = "%Y-%m-%d"
_DAY_FIRST = ("%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y")
_NAMED = (
    "%d %b %Y",
    "%d %B %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%b %d, %Y",
    "%B %d, %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d%b%Y",
)
_DAYS = (_ISO, "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", *_DAY_FIRST, *_MONTH_FIRST, *_NAMED)
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%H:%M:%S%z", "%H:%M:%S.%f%z")
_TIMES = ("", *(joint + clock for clock in _CLOCKS for joint in " T"), " %I:%M:%S %p", " %I:%M %p")
DATE_LIKE = r"^(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[ -]?[A-Za-z]{3,9}[ -]?\d{2,4}|[A-Za-z]{3,9} \d\d?,? \d{4})(?:$|[ T]\d)"
_PAST_MICROSECONDS = r"(:\d\d\.\d{6})\d+"
_MICROSECONDS_A_DAY = 86_400e6


@dataclass(frozen=True)
class Dates:
    """One way to write the day. Any common way to write the time may follow it; times with a zone become UTC."""

    kind: ClassVar[Kind] = "date"
    day: str = _ISO
    time: str | None = ""  # None: ISO, and only where it is not midnight
    padded: bool = True
    utc: str = "+00:00"
    digits: int = 6  # of a second's fraction; only six are read

    @classmethod
    def proposals(cls, examples: Sequence[str]) -> list[Self]:
        """The readings that fit at least one example."""
        examples = [text for text in examples if re.match(DATE_LIKE, text)]
        found = ((day, _time_of(examples, day)) for day in _DAYS) if examples else ()
        return [cls(day, time) for day, time in found if time is not None]

    @property
    def day_first(self) -> bool | None:
        """None where the spelling leaves no doubt."""
        return True if self.day in _DAY_FIRST else False if self.day in _MONTH_FIRST else None

    def parse(self, texts: pa.Array) -> pa.Array:
        """Null where a text is not a date. ISO dates always fit, since a sheet's own date cells arrive so."""
        texts = (
            pc.replace_substring_regex(texts, _PAST_MICROSECONDS, r"\1")
            if "%f" in (self.time or "")
            else texts
        )
        moments = np.full(len(texts), np.datetime64("NaT"), "datetime64[us]")
        todo = np.flatnonzero(matches(texts, r"\d").fill_null(False))
        for pattern in dict.fromkeys(
            day + time for day in (self.day, _ISO) for time in (self.time or "", *_TIMES)
        ):
            if not len(todo):
                break
            parsed = pd.to_datetime(
                texts.take(todo).to_pandas(), format=pattern, errors="coerce", utc=True
            )
            moments[todo] = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
            todo = todo[np.isnat(moments[todo])]
        return pa.array(moments, from_pandas=True)

    def styled(self, examples: Sequence[str]) -> Self:
        """This reading, set to write as the examples are written."""
        longest = sorted(examples, key=len, reverse=True)[:5]
        return replace(
            self,
            time=_time_of(longest, self.day) or self.time,
            padded=not any(
                re.search(r"(?<![\d:])\d(?![\d:])", re.split(r"[ T]\d+:", text)[0])
                for text in examples
            ),
            digits=max(
                (len(found[1]) for text in longest if (found := re.search(r":\d\d\.(\d+)", text))),
                default=6,
            ),
            utc="Z" if any(text.endswith("Z") for text in longest) else self.utc,
        )

    def format(self, values: pa.Array) -> pa.Array:
        moments = values.cast(pa.timestamp("us"), safe=False).to_pandas()
        texts = pa.array(moments.dt.strftime(self.day), pa.string())
        if not self.padded:
            texts = pc.replace_substring_regex(texts, r"\b0(\d[^\d])", r"\1")
        if self.time is None:
            times = pa.array(moments.dt.strftime(" %H:%M:%S.%f"), pa.string())
            times = pc.replace_substring_regex(times, r"( 00:00:00)?\.000000$", "")
            texts = pc.binary_join_element_wise(texts, times, "")
        elif self.time:
            times = pa.array(moments.dt.strftime(self.time.replace("%z", self.utc)), pa.string())
            if "%f" in self.time:
                padding = "0" * max(self.digits - 6, 0)
                times = pc.replace_substring_regex(
                    times, rf"(\.\d{{{min(self.digits, 6)}}})\d*", r"\1" + padding
                )
            texts = pc.binary_join_element_wise(texts, times, "")
        return texts


@dataclass(frozen=True)
class SerialDates:
    """Days since 30 December 1899, which is what a spreadsheet shows of a date that lost its format."""

    kind: ClassVar[Kind] = "date"
    day_first: ClassVar[None] = None
    numbers: Numbers
    _UNIX_EPOCH: ClassVar[int] = 25_569

    def parse(self, texts: pa.Array) -> pa.Array:
        days = self.numbers.parse(texts).to_numpy(zero_copy_only=False)
        # Below 3,000 a number is more likely a year than a day before 1908.
        days = np.where((days > 3_000) & (days < 110_000), days, np.nan)
        seconds = np.round((days - self._UNIX_EPOCH) * 86_400)
        return (
            pa.array(seconds, from_pandas=True)
            .cast(pa.int64())
            .cast(pa.timestamp("s"))
            .cast(pa.timestamp("us"))
        )

    def styled(self, examples: Sequence[str]) -> Self:
        return self

    def format(self, values: pa.Array) -> pa.Array:
        ticks = (
            values.cast(pa.timestamp("us"), safe=False)
            .cast(pa.int64())
            .cast(pa.float64(), safe=False)
        )
        return self.numbers.format(
            pc.round(pc.add(pc.divide(ticks, _MICROSECONDS_A_DAY), self._UNIX_EPOCH), 10)
        )


def _time_of(examples: Sequence[str], day: str) -> str | None:
    for text in examples:
        for time in _TIMES if ":" in text else ("",):
            with suppress(ValueError):
                datetime.strptime(re.sub(_PAST_MICROSECONDS, r"\1", text), day + time)
                return time
    return None
