"""Values that are not the quantities they seem: dates written as numbers, sentinels and codes."""

import re
from collections.abc import Hashable

import numpy as np
import pandas as pd
from pandas.api import types

from drip_tf.data.cells import EXACT_WHOLES
from drip_tf.data.rules.evidence import RAREST_VALUE

DAY = 86_400  # seconds

_NUMBER_TYPES = ("integer", "floating", "mixed-integer-float", "decimal")
_DATE_TYPES = ("datetime64", "datetime", "date")
_ISO_DATE = r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d:\d\d)?"

# Eight digits that spell a day outside these years are taken for a sentinel or another number.
_FIRST_YEAR = 1800
_LAST_YEAR = 2200

# What databases and spreadsheets write for "no date", besides days outside the years above.
_EPOCHS = np.array(["1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01"], "datetime64[s]")
_FILLER = re.compile(r"-?9+[6-9]?(\.9+)?|-?(7{2,}|8{2,})|-[1-9]|-?32767|-32768|65535|99991231")
_HUGE = 2.0**31 - 1  # from here on lie the limits of types, and fill values such as 9.97e36

# A sentinel lies further from the other values than this share of their range. A top code, such as
# 99 hours a week beside 98, is a quantity.
_LEAST_DISTANCE = 0.25

_LONGEST_UNPADDED_CODE = 100_000  # longer codes have a fixed width, as weights do not
_CODE_NAME = re.compile(
    r"(?i:(^|[\W_])(code|cd|id|zip|zipcode|postcode|postal|plz|fips|naics|sic|isco|icd|sku|mcc)"
    r"($|[\W_\d]))|[a-z](Code|Id|ID)$"
)


def kind_of(cells: pd.Series) -> str:
    """Return "number", "date" or "text". Booleans and pandas categories are text."""
    inferred = types.infer_dtype(cells, skipna=True)
    if inferred in _NUMBER_TYPES:
        return "number"
    if inferred in _DATE_TYPES or (inferred == "string" and _spell_iso_dates(cells.dropna())):
        return "date"
    return "text"


def _spell_iso_dates(texts: pd.Series) -> bool:
    """As `pandas.read_csv` leaves them. The first cell settles it for nearly every other column."""
    if texts.empty or not re.fullmatch(_ISO_DATE, texts.iloc[0]):
        return False
    return bool(texts.str.fullmatch(_ISO_DATE).all() and np.isfinite(as_seconds(texts)).all())


def as_floats(cells: pd.Series) -> np.ndarray:
    """NaN for a cell that is missing or is no number."""
    if not types.is_numeric_dtype(cells):
        cells = pd.to_numeric(cells.astype(object), errors="coerce")
    return cells.to_numpy("float64", na_value=np.nan)


def as_seconds(cells: pd.Series) -> np.ndarray:
    """Seconds since 1970, in UTC where there is a zone. NaN for a cell that is no date."""
    if types.is_numeric_dtype(cells):
        return np.full(len(cells), np.nan)
    if not types.is_datetime64_any_dtype(cells):
        cells = cells.astype(object)
    moments = pd.to_datetime(cells, errors="coerce", format="ISO8601", utc=True)
    microseconds = moments.dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.where(np.isnat(microseconds), np.nan, microseconds.view("int64") / 1e6)


def compact_to_days(numbers: np.ndarray) -> np.ndarray:
    """Days since 1970 for numbers written YYYYMMDD, and NaN for those that spell no real day."""
    plausible = (numbers >= _FIRST_YEAR * 10_000) & (numbers < _LAST_YEAR * 10_000)
    digits = np.where(plausible, numbers, 19700101).astype("int64")
    months = (digits // 10_000 - 1970) * 12 + digits // 100 % 100 - 1
    first_of_month = months.astype("datetime64[M]").astype("datetime64[D]").astype("int64")
    days = (first_of_month + digits % 100 - 1).astype("float64")
    # The 30th of February has run on into March, so it is not spelled as it was.
    return np.where(plausible & (days_to_compact(days) == numbers), days, np.nan)


def days_to_compact(days: np.ndarray) -> np.ndarray:
    """YYYYMMDD, as floats, for days since 1970. NaN stays NaN."""
    dates = np.floor(np.nan_to_num(days)).astype("int64").astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    years, month = np.divmod(months.astype("int64"), 12)
    day = (dates - months).astype("int64")
    digits = (years + 1970) * 10_000 + (month + 1) * 100 + day + 1
    return np.where(np.isnan(days), np.nan, digits)


def is_compact_date(cells: pd.Series) -> bool:
    """Whether the column holds dates written YYYYMMDD, apart from gaps and sentinels."""
    return kind_of(cells) == "number" and spell_dates(as_floats(cells))


def spell_dates(numbers: np.ndarray) -> bool:
    """`is_compact_date` for floats."""
    distinct = np.unique(numbers[np.isfinite(numbers)])
    others = distinct[np.isnan(compact_to_days(distinct))]
    # Under 4% of eight-digit numbers spell a day, so three that all do are no accident.
    enough_days = len(distinct) - len(others) >= 3
    return enough_days and all(_stands_for_no_date(number) for number in others)


def _stands_for_no_date(number: float) -> bool:
    return number in (0, 10101, 17530101, 29991231, 30000101, 99990101) or _is_filler(number)


def _is_filler(number: float) -> bool:
    return bool(_FILLER.fullmatch(f"{number:.15g}"))


def sentinels(cells: pd.Series) -> list[Hashable]:
    """The cells' own values that stand for "none", such as 9999-12-31, 99999999 or −999."""
    kind = kind_of(cells)
    if kind == "text":
        return []
    if kind == "date":
        numbers = as_seconds(cells)
        found = date_sentinels(numbers)
    else:
        numbers = as_floats(cells)
        found = number_sentinels(numbers)
    first_rows = [int(np.argmax(numbers == value)) for value in found]
    return cells.iloc[first_rows].tolist()


def date_sentinels(seconds: np.ndarray) -> list[float]:
    """Common dates in absurd years, and the first or last one if it is a stock day far away."""
    distinct, counts = np.unique(seconds[np.isfinite(seconds)], return_counts=True)
    moments = distinct.astype("int64").astype("datetime64[s]")
    years = moments.astype("datetime64[Y]").astype("int64") + 1970
    absurd = (years < _FIRST_YEAR) | (years >= _LAST_YEAR)
    stock = np.isin(moments, _EPOCHS) | np.isin(years, (2099, 2100, 2199))
    found = absurd | _set_apart(distinct, stock & ~absurd, ~stock & ~absurd)
    return distinct[found & (counts >= RAREST_VALUE)].tolist()


def number_sentinels(numbers: np.ndarray) -> list[float]:
    """Common fillers that lie far outside the other values, or are the only negative ones."""
    distinct, counts = np.unique(numbers[np.isfinite(numbers)], return_counts=True)
    common = counts >= RAREST_VALUE
    if spell_dates(distinct):
        return distinct[common & np.isnan(compact_to_days(distinct))].tolist()

    filler = np.zeros(len(distinct), dtype=bool)
    for index in np.flatnonzero(common):
        filler[index] = _is_filler(distinct[index]) or abs(distinct[index]) >= _HUGE
    found = _set_apart(distinct, filler, ~filler)
    ordinary = distinct[~filler]
    # −1 beside 0, 1, 2 ... 400 means "never". Beside 0 and 1 alone it is a quantity.
    if len(ordinary) > 10 and ordinary[0] >= 0 and 0 < (distinct < 0).sum() <= 2:
        found |= distinct < 0
    return distinct[found].tolist()


def _set_apart(distinct: np.ndarray, suspect: np.ndarray, ordinary: np.ndarray) -> np.ndarray:
    """Which suspects lie well outside the ordinary values, with nothing in between."""
    if ordinary.sum() < 3:
        return np.zeros(len(distinct), dtype=bool)
    low, high = distinct[ordinary][[0, -1]]
    # The scale 1, 2, ... 9 runs on through its fillers, so they widen the range one by one.
    margin = max(_LEAST_DISTANCE * (high - low), np.median(np.diff(distinct[ordinary])))
    for value in distinct[distinct > high]:
        high = value if value <= high + margin else high
    for value in distinct[distinct < low][::-1]:
        low = value if value >= low - margin else low
    return suspect & ((distinct < low) | (distinct > high))


def is_code(cells: pd.Series) -> bool:
    """Whether whole numbers name things, so that a number between two would name nothing."""
    if kind_of(cells) != "number":
        return False
    numbers = as_floats(cells)
    numbers = numbers[np.isfinite(numbers)]
    if (numbers % 1).any() or spell_dates(numbers):
        return False
    numbers = numbers[~np.isin(numbers, number_sentinels(numbers))]
    distinct, counts = np.unique(numbers, return_counts=True)
    if len(distinct) < 3 or np.abs(distinct).max() >= EXACT_WHOLES:
        return False
    if _CODE_NAME.search(str(cells.name)):
        return bool((counts > 1).any())
    return _repeat_and_scatter(distinct.astype("int64"), counts)


def _repeat_and_scatter(distinct: np.ndarray, counts: np.ndarray) -> bool:
    """A quantity that repeats also takes the values next door, or heaps on round ones."""
    repeated = distinct[counts > 1]
    if len(repeated) < 5 or distinct[0] < 0 or distinct[counts.argmax()] == 0:
        return False
    step = np.gcd.reduce(np.diff(distinct))
    has_neighbour = np.isin(repeated + step, distinct) | np.isin(repeated - step, distinct)
    if has_neighbour.mean() > 0.5 or np.mean(repeated % 5 == 0) > 0.8:
        return False
    share_repeated = counts[counts > 1].sum() / counts.sum()
    same_width = len(str(distinct[0])) == len(str(distinct[-1]))
    # Survey weights repeat and scatter too, but many occur once and their widths differ.
    if same_width:
        return bool(share_repeated > 0.5)
    return bool(share_repeated > 0.95 and distinct[-1] < _LONGEST_UNPADDED_CODE)
