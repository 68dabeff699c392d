"""One column as features of about unit scale."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from drip_tf.data.columns.cells import as_levels, as_numbers, as_spellings

_TREE_BINS = 255  # boosting cannot tell more values of one number apart
_PLAIN_DEVIATIONS = 4  # beyond these, a value is drawn in by its logarithm
_SECONDS_A_DAY = 86_400
_NAMES_SEARCHED = 20_000  # for common words
_LONGEST_TEXT = 2000  # characters of a cell that are searched for words
_TOKEN = re.compile(r"[^\W\d]+|\d+|[^\w\s]")
_NUMBER = re.compile(r"\d{1,15}(?:\.\d+)?")


class Scale:
    """Standardizes, and draws far tails in smoothly.

    Left alone they would stall a network, and clipping would lose their order.
    """

    def __init__(self, numbers: np.ndarray) -> None:
        finite = numbers[np.isfinite(numbers)]
        self.unit = np.abs(finite).max(initial=0) or 1.0  # squares of huge numbers overflow
        finite = finite / self.unit if len(finite) else np.zeros(1)
        self.mean = finite.mean()
        self.scale = finite.std() or 1.0
        self.gaps = np.isnan(numbers).any()

    def __call__(self, numbers: np.ndarray) -> list[np.ndarray]:
        z = (numbers / self.unit - self.mean) / self.scale
        z = np.nan_to_num(z, nan=0, posinf=1e9, neginf=-1e9)
        z = drawn_in(z, _PLAIN_DEVIATIONS)
        return [z, np.isnan(numbers)] if self.gaps else [z]


def drawn_in(values: np.ndarray, reach: float) -> np.ndarray:
    """The values as they are up to ±`reach`, and growing by the logarithm from there."""
    beyond = np.maximum(np.abs(values) - reach, 0)
    return np.clip(values, -reach, reach) + np.sign(values) * np.log1p(beyond)


class NumberEncoder:
    """A number's size. A date adds its place in the calendar."""

    def __init__(self, column: pd.Series, kind: str) -> None:
        numbers = as_numbers(column, kind)
        finite = numbers[np.isfinite(numbers)]
        self.kind = kind
        self.scale = Scale(numbers)
        self.many_values = len(np.unique(finite)) > _TREE_BINS
        # A tool that edits some whole numbers and keeps others shows which by the fraction.
        share_whole = np.mean(finite % 1 == 0) if len(finite) else 0
        self.partly_whole = kind == "number" and 0.05 < share_whole < 1
        self.calendar = [Scale(part) for part in calendar(numbers)] if kind == "date" else []

    def __call__(self, column: pd.Series) -> list[np.ndarray]:
        numbers = as_numbers(column, self.kind)
        features = self.scale(numbers)
        if self.partly_whole:
            features.append(numbers == np.round(numbers))
        if self.calendar:
            for scale, part in zip(self.calendar, calendar(numbers), strict=True):
                features.append(scale(part)[0])
        return features


def calendar(seconds: np.ndarray) -> list[np.ndarray]:
    """Time of day, day of the week, day of the month and month."""
    days = np.floor(seconds / _SECONDS_A_DAY)
    dates = np.nan_to_num(days).astype("int64").astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    parts = [
        seconds % _SECONDS_A_DAY,
        (days + 3) % 7,  # 1 January 1970 was a Thursday
        (dates - months).astype(int),
        months.astype(int) % 12,
    ]
    return [np.where(np.isnan(seconds), np.nan, part) for part in parts]


class TextEncoder:
    """Indicators of the `levels` commonest categories.

    Identifiers and free text add their order, length, numbers and words.
    """

    def __init__(self, column: pd.Series, levels: int) -> None:
        codes, self.names = as_levels(column)
        counts = np.bincount(codes[codes >= 0], minlength=len(self.names))
        commonest = np.argsort(-counts, kind="stable")[:levels]
        self.common = self.names[commonest[counts[commonest] > 1]]
        self.gaps = bool((codes < 0).any())
        self.many_values = len(self.names) > levels
        self.free = self.many_values or (counts == 1).sum() > len(column) / 10
        self.usual = _usual_spellings(column, codes, len(self.names))
        if self.free:
            self.tokens = _frequent_tokens(self.names, 3 * levels)
            self.scales = [Scale(measure) for measure in self._measures(self.names)]

    def indicators(self, span: range) -> range:
        """Where, among the features in `span`, the categories' indicators are."""
        end = span.stop - self.gaps - (self.usual is not None)
        return range(end - len(self.common), end)

    def __call__(self, column: pd.Series) -> list[np.ndarray]:
        codes, names = as_levels(column)
        features = self._free_text(codes, names) if self.free else []
        known = pd.Index(self.common, dtype=object).get_indexer(pd.Index(names, dtype=object))
        level = np.append(known, -1)[codes]
        features += [level == index for index in range(len(self.common))]
        if self.usual is not None:
            exact, spellings = as_spellings(column)
            odd = [spelling not in self.usual for spelling in spellings]
            features.append(np.array([*odd, False])[exact])
        if self.gaps:
            features.append(codes < 0)
        return features

    def _free_text(self, codes: np.ndarray, names: np.ndarray) -> list[np.ndarray]:
        features = []
        for scale, measure in zip(self.scales, self._measures(names), strict=True):
            features += [np.append(part, 0)[codes] for part in scale(measure)]
        holds = np.zeros((len(self.tokens), len(names) + 1), dtype=bool)
        for index, name in enumerate(names):
            found = [self.tokens[token] for token in _tokens(name) if token in self.tokens]
            holds[found, index] = True
        return features + [row[codes] for row in holds]

    def _measures(self, names: np.ndarray) -> list[np.ndarray]:
        """Each name's place in the alphabet, its length, and its first and last number."""
        before = np.searchsorted(self.names, names)
        after = np.searchsorted(self.names, names, side="right")
        numbers = [_NUMBER.findall(name) or ["nan"] for name in names]
        return [
            (before + after) / 2,
            np.array([float(len(name)) for name in names]),
            np.array([float(found[0]) for found in numbers]),
            np.array([float(found[-1]) for found in numbers]),
        ]


def _usual_spellings(column: pd.Series, codes: np.ndarray, categories: int) -> set[object] | None:
    """`Male` and ` male` are one category, but which was typed can tell as much as a column."""
    exact, spellings = as_spellings(column)
    if len(spellings) <= categories:
        return None
    pairs = pd.DataFrame({"code": codes, "exact": exact})[codes >= 0]
    commonest = pairs.value_counts().reset_index().drop_duplicates("code")
    return {spellings[index] for index in commonest["exact"]}


def _frequent_tokens(names: np.ndarray, most: int) -> dict[str, int]:
    sample = names[:: max(len(names) // _NAMES_SEARCHED, 1)]
    seen = Counter(token for name in sample for token in _tokens(name))
    frequent = [token for token, count in seen.most_common(most) if 2 < count < len(sample)]
    return {token: index for index, token in enumerate(frequent)}


def _tokens(name: str) -> list[str]:
    """Words, and the characters at either end, where identifiers keep their meaningful digits."""
    tokens = _TOKEN.findall(name[:_LONGEST_TEXT])
    if len(name) > 1:
        tokens += [f"{place} {name[place]}" for place in (0, 1, -2, -1)]
    return list(dict.fromkeys(tokens))
