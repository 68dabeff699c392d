"""Dates as a file spells them."""

import itertools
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

from drip_tf.data.notation.cells import concatenate, matches, substitute
from drip_tf.data.notation.numbers import Numbers
from drip_tf.data.notation.options import ValueKind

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
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%f", "%H:%M:%S%z", "%H:%M:%S.%f%z", "%H:%M%z")
_JOINED_CLOCKS = [joint + clock for clock, joint in itertools.product(_CLOCKS, " T")]
_TIMES = ("", *_JOINED_CLOCKS, " %I:%M:%S %p", " %I:%M %p")

_DAY_SHAPES = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}",  # 2024-01-31, 31/01/2024
    r"\d\d?[ -]?[A-Za-z]{3,9}[ -]?\d{2,4}",  # 31 Jan 2024
    r"[A-Za-z]{3,9} \d\d?,? \d{4}",  # January 31, 2024
)
DATE_LIKE = rf"^(?:{'|'.join(_DAY_SHAPES)})(?:$|[ T]\d)"
UTC_OFFSET = r":\d\d(?:\.\d+)?[+\-]\d\d:?\d\d$"
_PAST_MICROSECONDS = r"(:\d\d\.\d{6})\d+"
_READ_DIGITS = 6  # of a second's fraction
_STYLE_EXAMPLES = 5  # the longest few, which show the time in full

_SECONDS_A_DAY = 86_400
_SERIAL_OF_1970 = 25_569
_FIRST_SERIAL = 3_000  # a smaller number is more likely a year than a day before 1908
_LAST_SERIAL = 110_000  # in the year 2201


@dataclass(frozen=True)
class Dates:
    """One way to write the day, which any common way to write the time may follow.

    Times with an offset are read and written in UTC, since a row's own offset tells where it is.
    """

    kind: ClassVar[ValueKind] = "date"
    day: str = _ISO
    time: str | None = ""  # None: ISO, with the values' zone, or else only where it is not midnight
    padded: bool = True
    utc: str = "+00:00"
    digits: int = _READ_DIGITS

    @classmethod
    def proposals(cls, examples: Sequence[str]) -> list[Self]:
        """The readings that fit at least one example."""
        examples = [text for text in examples if re.match(DATE_LIKE, text)]
        times = {day: _time_of(examples, day) for day in _DAYS}
        return [cls(day, time) for day, time in times.items() if time is not None]

    @property
    def day_first(self) -> bool | None:
        """None where the spelling leaves no doubt."""
        if self.day in _DAY_FIRST or self.day in _MONTH_FIRST:
            return self.day in _DAY_FIRST
        return None

    @property
    def zoned(self) -> bool:
        return "%z" in (self.time or "")

    @property
    def patterns(self) -> list[str]:
        """Those that `parse` tries. ISO dates always fit, as a sheet's date cells arrive so."""
        pairs = itertools.product((self.day, _ISO), (self.time or "", *_TIMES))
        return list(dict.fromkeys(day + time for day, time in pairs))

    def parse(self, texts: pa.Array) -> pa.Array:
        """Null where a text is no date."""
        if "%f" in (self.time or ""):
            texts = substitute(texts, _PAST_MICROSECONDS, r"\1")
        moments = np.full(len(texts), np.datetime64("NaT"), "datetime64[us]")
        unread = np.flatnonzero(matches(texts, r"\d").fill_null(False))
        for pattern in self.patterns:
            if not len(unread):
                break
            candidates = texts.take(unread).to_pandas()
            parsed = pd.to_datetime(candidates, format=pattern, errors="coerce", utc=True)
            moments[unread] = parsed.dt.tz_localize(None).to_numpy("datetime64[us]")
            unread = unread[np.isnat(moments[unread])]
        return pa.array(moments, from_pandas=True)

    def styled(self, examples: Sequence[str]) -> Self:
        """This reading, set to write as the examples are written."""
        longest = sorted(examples, key=len, reverse=True)[:_STYLE_EXAMPLES]
        fractions = re.findall(r":\d\d\.(\d+)", "\n".join(longest))
        return replace(
            self,
            time=_time_of(longest, self.day) or self.time,
            padded=not any(map(_has_lone_digit, examples)),
            digits=max(map(len, fractions), default=_READ_DIGITS),
            utc="Z" if any(text.endswith("Z") for text in longest) else self.utc,
        )

    def format(self, values: pa.Array) -> pa.Array:
        zone = getattr(values.type, "tz", None) if self.time is None else None
        moments = values.cast(pa.timestamp("us", zone), safe=False).to_pandas()
        days = _spelled(moments, self.day)
        if not self.padded:
            days = substitute(days, r"\b0(\d[^\d])", r"\1")
        if self.time == "":
            return days
        return concatenate(days, self._times(moments))

    def _times(self, moments: pd.Series) -> pa.Array:
        if self.time is not None:
            times = _spelled(moments, self.time.replace("%z", self.utc))
            if "%f" not in self.time:
                return times
            known = min(self.digits, _READ_DIGITS)
            return substitute(times, rf"(\.\d{{{known}}})\d*", r"\1" + "0" * (self.digits - known))
        times = _spelled(moments, " %H:%M:%S.%f")
        if moments.dt.tz is None:
            return substitute(times, r"( 00:00:00)?\.000000$", "")
        offsets = substitute(_spelled(moments, "%z"), r"^(.\d\d)(\d\d)$", r"\1:\2")
        return concatenate(substitute(times, r"\.000000$", ""), offsets)


@dataclass(frozen=True)
class SerialDates:
    """Days since 30 December 1899: what a spreadsheet shows of a date that lost its format."""

    kind: ClassVar[ValueKind] = "date"
    day_first: ClassVar[None] = None
    numbers: Numbers

    def parse(self, texts: pa.Array) -> pa.Array:
        days = self.numbers.parse(texts).to_numpy(zero_copy_only=False)
        days = np.where((days > _FIRST_SERIAL) & (days < _LAST_SERIAL), days, np.nan)
        seconds = np.round((days - _SERIAL_OF_1970) * _SECONDS_A_DAY)
        ticks = pa.array(seconds, from_pandas=True).cast(pa.int64())
        return ticks.cast(pa.timestamp("s")).cast(pa.timestamp("us"))

    def styled(self, examples: Sequence[str]) -> Self:
        return self

    def format(self, values: pa.Array) -> pa.Array:
        microseconds = values.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        days = pc.divide(microseconds.cast(pa.float64(), safe=False), _SECONDS_A_DAY * 1e6)
        return self.numbers.format(pc.round(pc.add(days, _SERIAL_OF_1970), 10))


def _time_of(examples: Sequence[str], day: str) -> str | None:
    """The pattern of the time after the day, in the first example that fits. None if none fits."""
    for text in examples:
        readable = re.sub(_PAST_MICROSECONDS, r"\1", text)
        times = _TIMES if ":" in text else ("",)
        for time in times:
            with suppress(ValueError):
                datetime.strptime(readable, day + time)
                return time
    return None


def _has_lone_digit(text: str) -> bool:
    day = re.split(r"[ T]\d+:", text)[0]
    return re.search(r"(?<![\d:])\d(?![\d:])", day) is not None


def _spelled(moments: pd.Series, pattern: str) -> pa.Array:
    return pa.array(moments.dt.strftime(pattern), pa.string())
