"""What a value shows besides its size: last digits, round numbers, seconds, how it is typed.

Each way of reading a column puts every cell into one of a few classes. There are too many to give
them all to an attacker, so `AttackFeatures` keeps those that go with the secret.
"""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_integer_dtype
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer

from drip_tf.auditing.features.encoders import calendar
from drip_tf.auditing.features.screening import one_hot
from drip_tf.data.columns.cells import as_numbers, as_spellings, is_free_text, kind_of
from drip_tf.limits import EXACT_WHOLES

Reading = Callable[[np.ndarray], np.ndarray]

FEW_VALUES = 12  # with no more, an attacker learns each value of a column by itself
_MOST_DECIMALS = 6
_MODULI = (2, 3, 4, 5, 7, 12)
_ROUND_STEPS = (10, 15, 25, 50, 60, 100, 250, 500, 1000, 3600, 10_000)
# A remainder by this fits a float, and keeps the last digits and every remainder that is read.
_ENDING = math.lcm(10**12, *_MODULI, *_ROUND_STEPS)
_DIGITS = 6  # from the last one on
_PLACES_IN_TEXT = (*range(12), *range(-8, 0))
_SHAPES = [(re.compile(r"\d"), "9"), (re.compile(r"[A-Z]+"), "A"), (re.compile(r"[a-z]+"), "a")]
_HOLDS = "holds"
_WORD = re.compile(r"\w+(?:\.\d+)?")


class Detail(NamedTuple):
    """The cells that one way of reading puts into one class, or the texts that hold one word."""

    reading: str
    value: object


class Details:
    """The ways of reading one column, by name. Each takes the column's distinct values."""

    def __init__(self, column: pd.Series) -> None:
        self.kind = kind_of(column)
        self.readings: dict[str, Reading] = {}
        if self.kind == "text":
            self.readings = _text_readings() if is_free_text(column) else {}
            return
        if len(as_spellings(column)[1]) <= FEW_VALUES:
            return
        numbers = as_numbers(column, self.kind)
        self.readings = _number_readings(_decimals(numbers[np.isfinite(numbers)]))
        if self.kind == "date":
            self.readings |= _date_readings()

    def all_indicators(self, column: pd.Series) -> tuple[list[Detail], sparse.csr_array]:
        """Every detail that these cells have, and (rows, details) which cell has which."""
        codes, values = self._distinct(column)
        details = []
        codings = []
        for name, read in self.readings.items():
            classes, names = pd.factorize(read(values), use_na_sentinel=False)
            details += [Detail(name, value) for value in names]
            codings.append(classes)
        blocks = [one_hot(*codings)]
        if self.kind == "text":
            words = MultiLabelBinarizer(sparse_output=True)
            blocks.append(words.fit_transform([_words(text) for text in values]))
            details += [Detail(_HOLDS, word) for word in words.classes_]
        return details, sparse.csr_array(sparse.hstack(blocks))[codes % len(values)]

    def indicators(self, column: pd.Series, details: list[Detail]) -> list[np.ndarray]:
        codes, values = self._distinct(column)
        read = {}
        for name in {detail.reading for detail in details}:
            read[name] = _each(_words, values) if name == _HOLDS else self.readings[name](values)
        found = []
        for name, value in details:
            if name == _HOLDS:
                found.append(np.array([value in words for words in read[name]]))
            else:
                found.append(read[name] == value)
        return [of_values[codes] for of_values in found]

    def _distinct(self, column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Each row's code, and the distinct values, so that each value is read once."""
        if self.kind == "text":
            codes, spellings = as_spellings(column)
            return codes, np.array([*map(str, spellings), ""], dtype=object)
        if is_integer_dtype(column) and self.kind == "number":
            # As floats, whole numbers over 2^53 would lose the very digits that are wanted.
            codes, wholes = pd.factorize(column)
            endings = [_ending(int(value)) for value in wholes]
            return codes, np.array([*endings, 0], dtype=float)
        numbers = as_numbers(column, self.kind)
        codes, values = pd.factorize(np.where(np.isfinite(numbers), numbers, np.nan))
        return codes, np.append(values, 0.0)


def _ending(whole: int) -> int:
    return abs(whole) % _ENDING if abs(whole) > EXACT_WHOLES else whole


def _decimals(numbers: np.ndarray) -> int:
    """To how many decimals nearly all of the numbers are written."""
    written = _decimals_written(numbers)
    return int(min(np.quantile(written, 0.98), _MOST_DECIMALS)) if len(numbers) else 0


def _decimals_written(numbers: np.ndarray) -> np.ndarray:
    """For each number. It allows for the error of one that was stored in single precision."""
    numbers = _bounded(numbers)
    single = numbers.astype(np.float32)
    was_single = single == numbers
    written = np.full(len(numbers), _MOST_DECIMALS + 1)
    for decimals in range(_MOST_DECIMALS, -1, -1):
        rounded = np.round(numbers, decimals)
        same = np.abs(rounded - numbers) <= 4 * np.spacing(np.abs(numbers))
        written[same | (was_single & (rounded.astype(np.float32) == single))] = decimals
    return written


def _number_readings(decimals: int) -> dict[str, Reading]:
    readings: dict[str, Reading] = {
        "value": lambda numbers: numbers,
        "decimals": _decimals_written,
        "single precision": lambda numbers: _bounded(numbers).astype(np.float32) == numbers,
        "first digit": _first_digit,
    }
    for place in range(max(_DIGITS, decimals + 3)):
        digit = partial(_digit, decimals=decimals, place=place)
        readings[f"digit {place}"] = digit
        readings[f"digit {place} odd"] = partial(_then, digit, lambda digits: digits % 2)
        readings[f"digit {place} high"] = partial(_then, digit, lambda digits: digits >= 5)
    # In units of the last decimal, and in whole units.
    for shift in dict.fromkeys((decimals, 0)):
        for modulus in (*_MODULI, 100):
            readings[f"mod {modulus} at {shift}"] = partial(_rest, shift=shift, modulus=modulus)
        for step in _ROUND_STEPS:
            rest = partial(_rest, shift=shift, modulus=step)
            readings[f"round {step} at {shift}"] = partial(_then, rest, np.logical_not)
    return readings


def _then(first: Reading, second: Reading, values: np.ndarray) -> np.ndarray:
    return second(first(values))


def _bounded(numbers: np.ndarray) -> np.ndarray:
    return np.clip(numbers, -EXACT_WHOLES, EXACT_WHOLES)


def _wholes(numbers: np.ndarray, shift: int) -> np.ndarray:
    scaled = np.abs(_bounded(numbers)) * 10.0**shift
    return _bounded(np.rint(scaled) if shift else np.floor(scaled)).astype(np.int64)


def _rest(numbers: np.ndarray, *, shift: int, modulus: int) -> np.ndarray:
    return _wholes(numbers, shift) % modulus


def _digit(numbers: np.ndarray, *, decimals: int, place: int) -> np.ndarray:
    return _wholes(numbers, decimals) // 10**place % 10


def _first_digit(numbers: np.ndarray) -> np.ndarray:
    logarithm = np.log10(np.maximum(np.abs(numbers), 1e-300))
    return np.floor(10 ** (logarithm % 1) + 1e-9)


def _date_readings() -> dict[str, Reading]:
    return {
        "second": lambda seconds: seconds // 1 % 60,
        "minute": lambda seconds: seconds // 60 % 60,
        "odd minute": lambda seconds: seconds // 60 % 2,
        "five minutes": lambda seconds: seconds // 60 % 5 == 0,
        "quarter hour": lambda seconds: seconds // 60 % 15 == 0,
        "hour": lambda seconds: seconds // 3600 % 24,
        "odd hour": lambda seconds: seconds // 3600 % 2,
        "midnight": lambda seconds: seconds % 86_400 == 0,
        "odd day": lambda seconds: seconds // 86_400 % 2,
        "weekday": lambda seconds: calendar(seconds)[1],
        "day of the month": lambda seconds: calendar(seconds)[2],
        "odd day of the month": lambda seconds: calendar(seconds)[2] % 2,
        "month": lambda seconds: calendar(seconds)[3],
    }


def _text_readings() -> dict[str, Reading]:
    readers: dict[str, Callable[[str], object]] = {
        "shape": _shape,
        "length": len,
        "upper case": str.isupper,
        "lower case": str.islower,
        "padded": lambda text: text != text.strip(),
        "ending": lambda text: text[-2:],
    }
    for place in _PLACES_IN_TEXT:
        readers[f"character {place}"] = partial(_character, place=place)
    return {name: partial(_each, reader) for name, reader in readers.items()}


def _each(reader: Callable[[str], object], texts: np.ndarray) -> np.ndarray:
    return np.array([reader(text) for text in texts], dtype=object)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _character(text: str, *, place: int) -> str:
    return text[place] if -len(text) <= place < len(text) else ""


def _shape(text: str) -> str:
    """`Ab-12` is `Aa-99`."""
    text = text[:60]
    for pattern, mark in _SHAPES:
        text = pattern.sub(mark, text)
    return text
