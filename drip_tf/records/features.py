"""Any table as numbers for attackers. Whatever a reader of the table could use should survive the encoding."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from drip_tf.names import fold, match_column

_LEVELS = (
    100,
    50,
    25,
    12,
    6,
    3,
)  # categories of a column that get an indicator: the most that fit in memory
_MOST_VALUES = 10**8  # rows × features
_TREE_BINS = 255  # boosting cannot tell more values of one number apart
_TOKEN = re.compile(r"[^\W\d]+|\d+|[^\w\s]")
_NUMBER = re.compile(r"\d{1,15}(?:\.\d+)?")


def kind_of(column: pd.Series) -> str:
    """Return "number" (booleans and durations too), "date" or "text"."""
    inferred = pd.api.types.infer_dtype(column, skipna=True)
    if inferred in ("datetime64", "datetime", "date"):
        return "date"
    numeric = (
        "integer",
        "floating",
        "mixed-integer-float",
        "decimal",
        "boolean",
        "timedelta64",
        "timedelta",
    )
    return "number" if inferred in numeric else "text"


def as_numbers(column: pd.Series, kind: str = "number") -> np.ndarray:
    """Floats, with NaN for what is missing or is no number. Dates and durations are seconds."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if kind == "date":
        if kind_of(column) == "number" or column.isna().all():
            return np.full(len(column), np.nan)
        column = pd.to_datetime(column, errors="coerce", utc=True, format="mixed") - pd.Timestamp(
            0, unit="s", tz="UTC"
        )
    if pd.api.types.infer_dtype(column, skipna=True).startswith("timedelta"):
        column = pd.to_timedelta(column).dt.total_seconds()
    if not pd.api.types.is_numeric_dtype(column):
        codes, names = as_levels(column)
        spelled = pd.Series(names, dtype=object).replace({"true": "1", "false": "0"})
        return np.append(pd.to_numeric(spelled, errors="coerce").to_numpy("float64"), np.nan)[codes]
    return column.to_numpy("float64", na_value=np.nan)


def as_levels(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each row's code (−1 if missing), and the sorted, folded names that the codes stand for."""
    codes, values = _factorize(column)
    texts = np.array(
        [fold(f"{v:.15g}" if isinstance(v, float | np.floating) else v) for v in values],
        dtype=object,
    )
    merged, names = pd.factorize(texts, sort=True)
    return np.append(merged, -1)[codes], np.asarray(names, dtype=object)


def _factorize(column: pd.Series) -> tuple[np.ndarray, list[object]]:
    try:
        codes, values = pd.factorize(column)
    except TypeError:  # lists and dictionaries in cells
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    return codes, values.tolist()


class _Scale:
    """Standardizes, and draws in far tails smoothly: they would stall the network, and clipping loses their order."""

    def __init__(self, numbers: np.ndarray) -> None:
        finite = numbers[np.isfinite(numbers)]
        self.unit = np.abs(finite).max(initial=0) or 1.0  # squares of huge numbers overflow
        finite = finite / self.unit if len(finite) else np.zeros(1)
        self.mean, self.scale, self.gaps = (
            finite.mean(),
            finite.std() or 1.0,
            np.isnan(numbers).any(),
        )

    def __call__(self, numbers: np.ndarray) -> list[np.ndarray]:
        z = np.nan_to_num(
            (numbers / self.unit - self.mean) / self.scale, nan=0, posinf=1e9, neginf=-1e9
        )
        z = np.clip(z, -4, 4) + np.sign(z) * np.log1p(np.maximum(np.abs(z) - 4, 0))
        return [z, np.isnan(numbers)] if self.gaps else [z]


class _Number:
    def __init__(self, column: pd.Series, kind: str) -> None:
        self.kind, numbers = kind, as_numbers(column, kind)
        self.scale, finite = _Scale(numbers), numbers[np.isfinite(numbers)]
        self.many_values = len(np.unique(finite)) > _TREE_BINS
        # A tool that edits some whole numbers and keeps others shows which by the fraction.
        self.partly_whole = (
            kind == "number" and len(finite) > 0 and 0.05 < np.mean(finite % 1 == 0) < 1
        )
        self.calendar = [_Scale(part) for part in _calendar(numbers)] if kind == "date" else []

    def __call__(self, column: pd.Series) -> list[np.ndarray]:
        numbers = as_numbers(column, self.kind)
        parts = self.scale(numbers)
        if self.partly_whole:
            parts.append(numbers == np.round(numbers))
        if self.calendar:
            parts += [
                scale(part)[0]
                for scale, part in zip(self.calendar, _calendar(numbers), strict=True)
            ]
        return parts


def _calendar(seconds: np.ndarray) -> list[np.ndarray]:
    """Time of day, day of the week, day of the month and month."""
    days = np.floor(seconds / 86400)
    dates = np.nan_to_num(days).astype("int64").astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    parts = seconds % 86400, (days + 3) % 7, (dates - months).astype(int), months.astype(int) % 12
    return [np.where(np.isnan(seconds), np.nan, part) for part in parts]


class _Text:
    """Indicators of the common categories. Identifiers and free text add their order, length, numbers and words."""

    def __init__(self, column: pd.Series, levels: int) -> None:
        codes, self.names = as_levels(column)
        counts = np.bincount(codes[codes >= 0], minlength=len(self.names))
        common = np.argsort(-counts, kind="stable")[:levels]
        self.common, self.gaps = self.names[common[counts[common] > 1]], (codes < 0).any()
        self.many_values = len(self.names) > levels
        self.free = self.many_values or (counts == 1).sum() > len(column) / 10
        # `Male` and ` male` are one category, but which of them was typed can tell as much as a column.
        self.usual: set[object] | None = None
        exact, spellings = _factorize(column)
        if len(spellings) > len(self.names):
            commonest = (
                pd.DataFrame({"code": codes, "exact": exact})[codes >= 0]
                .value_counts()
                .reset_index()
            )
            self.usual = {spellings[index] for index in commonest.drop_duplicates("code")["exact"]}
        if self.free:
            sample = self.names[:: max(len(self.names) // 20_000, 1)]
            seen = Counter(token for name in sample for token in _tokens(name))
            frequent = [
                token for token, count in seen.most_common(3 * levels) if 2 < count < len(sample)
            ]
            self.tokens = {token: index for index, token in enumerate(frequent)}
            self.scales = [_Scale(measure) for measure in self._measures(self.names)]

    def _measures(self, names: np.ndarray) -> list[np.ndarray]:
        rank = (
            np.searchsorted(self.names, names) + np.searchsorted(self.names, names, side="right")
        ) / 2
        numbers = [_NUMBER.findall(name) or ["nan"] for name in names]
        first, last = (np.array([float(found[end]) for found in numbers]) for end in (0, -1))
        return [rank, np.array([float(len(name)) for name in names]), first, last]

    def __call__(self, column: pd.Series) -> list[np.ndarray]:
        codes, names = as_levels(column)
        parts: list[np.ndarray] = []
        if self.free:
            for scale, measure in zip(self.scales, self._measures(names), strict=True):
                parts += [np.append(part, 0)[codes] for part in scale(measure)]
            holds = np.zeros((len(self.tokens), len(names) + 1), dtype=bool)
            for index, name in enumerate(names):
                holds[
                    [self.tokens[token] for token in _tokens(name) if token in self.tokens], index
                ] = True
            parts += [row[codes] for row in holds]
        level = np.append(
            pd.Index(self.common, dtype=object).get_indexer(pd.Index(names, dtype=object)), -1
        )[codes]
        parts += [level == index for index in range(len(self.common))]
        if self.usual is not None:
            exact, spellings = _factorize(column)
            parts.append(
                np.array([*(spelling not in self.usual for spelling in spellings), False])[exact]
            )
        return [*parts, codes < 0] if self.gaps else parts


def _tokens(name: str) -> list[str]:
    """Words, and the characters at either end, where identifiers keep their meaningful digits."""
    ends = [f"{place} {name[place]}" for place in (0, 1, -2, -1) if len(name) > 1]
    return list(dict.fromkeys([*_TOKEN.findall(name[:2000]), *ends]))


class Features:
    """Learns scales and categories from `frame`, and turns any frame into float32 of about unit scale.

    Headers and categories match through `fold`. A column that a frame lacks counts as empty.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        self._encoders: dict[Hashable, _Number | _Text] = {}
        self.spans: dict[Hashable, range] = {}  # which features each column became
        self.width = 0
        kinds = {name: kind_of(column) for name, column in frame.items()}
        distinct = np.array(
            [len(_factorize(frame[name])[1]) for name, kind in kinds.items() if kind == "text"]
        )
        widths = {
            levels: np.where(distinct > levels, 4 * levels, distinct).sum() for levels in _LEVELS
        }
        levels = next(
            (levels for levels in _LEVELS if widths[levels] * len(frame) <= _MOST_VALUES),
            _LEVELS[-1],
        )
        # Attackers' luck depends on the order of features, and a file's column order should not move a figure.
        for name, column in sorted(frame.items(), key=lambda item: fold(item[0])):
            encoder = (
                _Text(column, levels) if kinds[name] == "text" else _Number(column, kinds[name])
            )
            self._encoders[name] = encoder
            self.spans[name] = range(self.width, self.width + len(encoder(column.iloc[:1])))
            self.width = self.spans[name].stop

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        # Estimators refuse an array without columns, and a release may well have nothing in it.
        features = np.zeros((len(frame), max(self.width, 1)), dtype=np.float32)
        found = pair_columns(self._encoders, frame.columns)
        for name, encoder in self._encoders.items():
            parts = encoder(
                frame[found[name]] if name in found else pd.Series(np.full(len(frame), np.nan))
            )
            if parts:
                features[:, self.spans[name].start : self.spans[name].stop] = np.array(
                    parts, dtype=np.float32
                ).T
        return features

    def keys(self) -> dict[Hashable, int]:
        """For each column with too many values to learn one by one, the feature that tells its values apart."""
        return {
            name: self.spans[name].start
            for name, encoder in self._encoders.items()
            if encoder.many_values
        }


def pair_columns(
    names: Iterable[Hashable], columns: Iterable[Hashable]
) -> dict[Hashable, Hashable]:
    """`match_column` for many names, in linear time. Names without a match are left out."""
    alike: dict[str, list[Hashable]] = {}
    for column in columns:
        alike.setdefault(fold(column), []).append(column)
    found = {name: match_column(name, alike.get(fold(name), ())) for name in names}
    return {name: column for name, column in found.items() if column is not None}
