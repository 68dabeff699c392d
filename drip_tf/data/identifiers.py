"""Columns that name a person. With several rows a person, they would pass for categories."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from drip_tf.data.columns.cells import as_numbers, holds
from drip_tf.data.columns.date import CompactDate
from drip_tf.data.labels import Label

_FORMS = re.compile(
    r"[^@\s]+@[^@\s]+\.[^@\s]+"  # e-mail
    r"|\d{3}-\d{2}-\d{4}"  # social security
    r"|\+\d[\d\s()./-]{7,}|\(?\d{3}\)?[\s.-]\d{3}[\s.-]\d{4}"  # telephone
    r"|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{20,}"  # UUID or hash
    r"|[a-z]{2}\d{2}( ?[0-9a-z]{4}){3,7}( ?[0-9a-z]{1,3})?"  # IBAN
    r"|\d{1,3}(\.\d{1,3}){3}",  # IP address
    re.IGNORECASE,
)
_PERSON = (
    "patient|customer|cust|client|user|person|member|employee|emp|student|pupil|subject|account|"
    "participant|respondent|applicant|borrower|household|card|policy|licen[cs]e|tax|national|nhs"
)
_KEY = "id|no|nr|num|number|key|uuid|guid"
# These match a header's words, in lower case and joined by single spaces.
NAMES_A_PERSON = re.compile(
    rf"({_PERSON})( ?({_KEY}|code|name))?|id|pid|uid|((first|last|full|sur|given|family) ?)?name"
    rf"|(.* )?(ssn|mrn|iban|passport|e ?mail|(tele)?phone)( ({_KEY}|address))?"
)
_COUNTS_ROWS = re.compile(rf"(row|line|serial|seq|index) ?({_KEY})?")
_ENDS_AS_A_KEY = re.compile(rf"(.* )?({_KEY})")
_HAS_A_KEY = re.compile(
    r"(?i:(^|[\W_])(id|key|no|nr|number|ssn|phone|account)($|[\W_]))|[a-z]I[Dd]$"
)

_TEXT = ("string", "bytes", "other")
_FEWEST_PEOPLE = 8  # a column of fewer values names kinds, whatever its header
_MANY_KEYS = 100  # more stores or products than this are no more categories than people are
_PEOPLE_PER_CLASS = 3
_MOST_ROWS_EACH = 40  # on average. Values that have more, and no telling name, are categories.
_LONGEST_SCALE = 20  # up to here, 1, 2, 3 ... are grades or codes as likely as people
_LARGEST_SHARE = 0.25  # of the rows, that one person can have
_FEWEST_SERIALS = 50  # fewer numbers than this can all differ by chance
_NEARLY_ALL = 0.98
_FIRST_SERIAL = 1000  # keys count up from 0, from 1 or from here on, and ages do not
_LONG_NUMBER = 10**6  # amounts this large seldom all have as many digits
_SAMPLE = 200  # values that are matched against the forms


class Identifiers(NamedTuple):
    columns: list[Hashable]
    people: np.ndarray | None  # each row's person: as given, or else by an identifier that repeats
    person: Hashable | None  # the column that names each row's person, if one seems to


def find_identifiers(
    frame: pd.DataFrame, secrets: Sequence[Label], people: np.ndarray | None
) -> Identifiers:
    """`people` numbers each row's person, if that is known.

    Text that few people share needs no finding, since it never becomes a category.
    """
    codes = {name: _codes(cells) for name, cells in frame.items() if _can_identify(cells)}
    found = [name for name in codes if _names_people(frame[name], codes[name], secrets)]
    repeated = [name for name in found if _repeats(codes[name])]
    person = _likeliest_person(repeated or found, codes)
    if people is None and person in repeated:
        alone = _distinct(codes[person]) + np.arange(len(frame))
        people = np.where(codes[person] < 0, alone, codes[person])

    one_each = frame if people is None else frame.iloc[np.unique(people, return_index=True)[1]]
    for name in codes:
        personal = people is None or _is_constant_within(people, codes[name])
        if name not in found and personal and _is_serial_number(one_each[name], people is not None):
            found.append(name)
    if person is None:
        # A bare count of the rows may start anew in every file, and so follows nobody.
        keyed = [name for name in found if _HAS_A_KEY.search(str(name))]
        person = _likeliest_person(keyed, codes)
    return Identifiers(found, people, person)


def names_a_person(header: Hashable) -> bool:
    """Whether a header is one such as `patient_id` or `email`."""
    return bool(NAMES_A_PERSON.fullmatch(_words(str(header))))


def _repeats(codes: np.ndarray) -> bool:
    return _distinct(codes) < _NEARLY_ALL * int(np.count_nonzero(codes >= 0))


def _likeliest_person(names: list[Hashable], codes: dict[Hashable, np.ndarray]) -> Hashable | None:
    """A column that is named for people, and then the one that tells the most of them apart."""
    names = [name for name in names if not _COUNTS_ROWS.fullmatch(_words(str(name)))]
    return max(names, key=lambda name: (names_a_person(name), _distinct(codes[name])), default=None)


def _can_identify(cells: pd.Series) -> bool:
    if holds(cells) != "number":
        return holds(cells) in _TEXT
    numbers = as_numbers(cells.dropna())
    whole = np.isfinite(numbers).all() and not (numbers % 1).any()
    return bool(whole) and CompactDate.learn(cells, None) is None


def _codes(cells: pd.Series) -> np.ndarray:
    if cells.dtype == object:
        cells = cells.map(str, na_action="ignore")  # lists cannot be hashed
    return pd.factorize(cells)[0]


def _distinct(codes: np.ndarray) -> int:
    return int(codes.max()) + 1


def _names_people(cells: pd.Series, codes: np.ndarray, secrets: Sequence[Label]) -> bool:
    values = _distinct(codes)
    is_text = holds(cells) in _TEXT
    if is_text and values > 1 and _has_personal_form(cells, codes):
        return True
    if values < _FEWEST_PEOPLE:
        return False
    if np.bincount(codes[codes >= 0]).max() > _LARGEST_SHARE * len(codes):
        return False
    if names_a_person(cells.name):
        return True
    header = _words(str(cells.name))
    keyed = bool(_ENDS_AS_A_KEY.fullmatch(header))
    if keyed and values > _MANY_KEYS and header.endswith("id"):
        return True
    # A secret is the person's, so it is the same in all rows of one identifier. A number can fix
    # a secret too, as a height does that is copied from row to row, so it must look like a key.
    like_a_key = is_text or keyed or _counts_up_or_is_long(as_numbers(cells.dropna()))
    return like_a_key and any(_fixes(codes, secret) for secret in secrets)


def _has_personal_form(cells: pd.Series, codes: np.ndarray) -> bool:
    first_rows = np.unique(codes, return_index=True)[1]
    sample = cells.iloc[first_rows[:_SAMPLE]].dropna()
    return bool(np.mean([bool(_FORMS.fullmatch(str(value).strip())) for value in sample]) > 0.5)


def _words(header: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header)
    return " ".join(re.findall(r"[^\W_]+", spaced.lower()))


def _fixes(codes: np.ndarray, secret: Label) -> bool:
    """Whether the column's values repeat, and each always comes with one value of the secret."""
    both = secret.known & (codes >= 0)
    values = len(np.unique(codes[both]))
    if values < _FEWEST_PEOPLE or not 2 <= both.sum() / values <= _MOST_ROWS_EACH:
        return False
    secret_values = len(np.unique(secret.values[both]))
    # A column that merely spells the secret another way has no more values than the secret.
    fewest = secret_values + 1 if secret.classes is None else _PEOPLE_PER_CLASS * secret_values
    return values >= fewest and _is_constant_within(codes[both], secret.values[both])


def _is_constant_within(groups: np.ndarray, values: np.ndarray) -> bool:
    """Rows are counted, since any number of groups with one row each show nothing."""
    varying = pd.Series(values).groupby(groups).transform("nunique") > 1
    return bool(varying.mean() <= 1 - _NEARLY_ALL)


def _is_serial_number(cells: pd.Series, one_row_each: bool) -> bool:
    """Whole numbers that no two people share, and that count up or are named like a key."""
    if holds(cells) != "number":
        return False
    known = as_numbers(cells.dropna())
    if len(np.unique(known)) < _NEARLY_ALL * len(known):
        return False
    if one_row_each and len(known) >= _FEWEST_PEOPLE and _is_long(known):
        return True
    if len(known) < _FEWEST_SERIALS:
        return False
    return bool(np.ptp(known) < 2 * len(known) or _HAS_A_KEY.search(str(cells.name)))


def _counts_up_or_is_long(numbers: np.ndarray) -> bool:
    distinct = np.unique(numbers)
    without_holes = np.ptp(distinct) == len(distinct) - 1
    from_one = distinct[0] in (0, 1) and len(distinct) > _LONGEST_SCALE
    return bool(without_holes and (from_one or distinct[0] >= _FIRST_SERIAL)) or _is_long(distinct)


def _is_long(numbers: np.ndarray) -> bool:
    low = numbers.min()
    high = numbers.max()
    return bool(low >= _LONG_NUMBER and len(f"{low:.0f}") == len(f"{high:.0f}"))
