"""A JSON cell as a value: a number itself, a time in seconds, or a category's place."""

import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

Entry = dict[str, Any]  # of the description

UNKNOWN = -1e300  # the value of a cell that is not of its column's type. A gap is NaN.
DAY = 86_400
EPOCH = datetime(1970, 1, 1)
NOT_A_DAY = 1e12  # added to a number such as 99999999 among dates that are written YYYYMMDD
FIRST_CODE = 1e15  # the value of the first code such as "> 89"

_SPAN = re.compile(r"(?:(\d+) days?,? ?)?(?:(\d\d?):(\d\d):(\d\d(?:\.\d+)?))?")
_ELAPSED = re.compile(r"\d{1,4}(?::[0-5]\d){1,2}", re.ASCII)


def read(column: Entry, cell: Any) -> float:
    if cell is None or cell != cell:  # NaN differs from itself
        return math.nan
    from_text, from_number = READERS[column["type"]]
    if isinstance(cell, str):
        text = unicodedata.normalize("NFC", cell.strip(column["blanks"]))
        value = from_text(column, text)
        if value is None and text in column["gap_words"]:
            return math.nan
    else:
        value = from_number(column, cell) if isinstance(cell, int | float) else None
    return UNKNOWN if value is None else float(value)


def fold(cell: object) -> str:
    """The form under which `Male` and ` male` are one, and so are 1 and 1.0."""
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return " ".join(unicodedata.normalize("NFC", str(cell)).split()).casefold()


def zone_of(column: Entry) -> tzinfo | None:
    name = column["zone"]
    if not name:
        return None
    return datetime.strptime(name, "%z").tzinfo if name[0] in "+-" else ZoneInfo(name)


def wall_clock_seconds(moment: datetime) -> float:
    return (moment.replace(tzinfo=None) - EPOCH) // timedelta(microseconds=1) / 1e6


def _category(column: Entry, cell: Any) -> float | None:
    text = fold(cell)
    loosely = fold(unicodedata.normalize("NFKC", text)).removesuffix(".")
    place = column["places"].get(text, column["loose_places"].get(loosely))
    if place is None and text.isdecimal():
        return column["unpadded_places"].get(text.lstrip("0"))
    return place


def _tick_boxes(column: Entry, cell: Any) -> float | None:
    """The known set of boxes that is most like this one."""
    cells = [fold(cell), *column["categories"]]
    ticked, *known = (set(map(fold, re.split("[,;|]", text))) for text in cells)
    likeness = [len(ticked & boxes) / len(ticked | boxes) for boxes in known]
    return likeness.index(max(likeness)) if any(likeness) else None


def _as_float(column: Entry, number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def _number(column: Entry, text: str) -> float | None:
    """With any currency, percent sign, thousands marks and form of minus."""
    if any(unicodedata.category(character) == "No" for character in text):
        return None  # 10² is not 102
    text = unicodedata.normalize("NFKC", text).translate(str.maketrans("−–’", "--'"))
    is_percent = re.search(r"%[)\-]?$", text)
    text = re.sub(r"^([(+\-]?)[$€£¥₹] ?", r"\1", text)
    text = re.sub(r" ?[%$€£¥₹]([)\-]?)$", r"\1", text)
    text = re.sub(r"^\((.+)\)$|^(.+)-$", r"-\1\2", text)
    text = re.sub(r"^\+(?=[\d.,])", "", text)
    for mark, pattern in column["number_patterns"]:
        if re.match(pattern, text, re.ASCII):
            plain = re.sub(r"[,' ]" if mark == "." else r"[.' ]", "", text).replace(mark, ".")
            return float(re.sub(r"^[\d.\-]+$", r"\g<0>e-2", plain) if is_percent else plain)
    return None


def _coded_number(column: Entry, text: str) -> float | None:
    """A code that the model does not know reads as the number in it."""
    codes = [fold(bound).replace(" ", "") for bound in column["bounds"]]
    if (code := fold(text).replace(" ", "")) in codes:
        return FIRST_CODE + codes.index(code)
    if re.fullmatch(column["bound_pattern"], fold(text)):
        text = re.findall(r"-?\d(?:[\d.,]*\d)?", text)[0]
    units = (column["prefix"] + column["suffix"]).replace(" ", "")
    if not set(re.findall("[%$€£¥₹]", text)) <= set(units):
        return None
    return _number(column, text + "%" if "%" in units and "%" not in text else text)


def _compact_date(column: Entry, cell: Any) -> float | None:
    number = _number(column, cell) if isinstance(cell, str) else _as_float(column, cell)
    if number is None:
        return None
    first_year, last_year = column["years"]
    if number.is_integer() and first_year <= number // 10_000 < last_year:
        with suppress(ValueError):  # no such day
            return (date.fromisoformat(str(int(number))) - EPOCH.date()).days * DAY
    return number + NOT_A_DAY


def _date(column: Entry, text: str) -> float | None:
    """On the wall clock of the column's zone."""
    moment = _parsed(re.sub(r"(:\d\d\.\d{6})\d+", r"\1", text), column["patterns"])
    if moment is None:
        return None
    if moment.tzinfo is not None:
        moment = moment.astimezone(zone_of(column) or UTC)
    return wall_clock_seconds(moment)


def _time_of_day(column: Entry, text: str) -> float | None:
    moment = _parsed(text, column["patterns"])
    return None if moment is None else wall_clock_seconds(datetime.combine(EPOCH, moment.time()))


def _duration(column: Entry, text: str) -> float | None:
    """Seconds, or text such as 2 days 01:00:00."""
    if re.fullmatch(r"-?\d+(\.\d*)?", text):
        return float(text)
    if not text or not (span := _SPAN.fullmatch(text)):
        return None
    days, hours, minutes, seconds = map(float, span.groups("0"))
    return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds).total_seconds()


def _elapsed(column: Entry, text: str) -> float | None:
    if not _ELAPSED.fullmatch(text):
        return None
    return sum(int(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def _parsed(text: str, patterns: list[str]) -> datetime | None:
    for pattern in patterns:
        with suppress(ValueError):
            return datetime.strptime(text, pattern)
    return None


def _never(column: Entry, number: float) -> None:
    return None


_Reader = Callable[[Entry, Any], float | None]

# For each type of column, how to read a text and how to read a number.
READERS: dict[str, tuple[_Reader, _Reader]] = {
    "boolean": (_category, _category),
    "bytes": (_category, _category),
    "category": (_category, _category),
    "large codes": (_category, _category),
    "tick boxes": (_tick_boxes, _tick_boxes),
    "number": (_number, _as_float),
    "large number": (_number, _as_float),
    "coded number": (_coded_number, _as_float),
    "compact date": (_compact_date, _compact_date),
    "date": (_date, _never),
    "duration": (_duration, _as_float),
    "elapsed time": (_elapsed, _as_float),
    "time of day": (_time_of_day, _never),
}
