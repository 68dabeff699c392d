"""Headers, categories and options, as people type them."""

import difflib
import re
import unicodedata
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager

from drip_tf.errors import DripError

# A number, a date, a telephone number or an e-mail address: a cell, and seldom a column's name.
_VALUE = re.compile(r"[(+\-$€£]*\d[\d\s.,:/()+\-]*%?|\S+@\S+\.\w+")
_YEARS = range(1900, 2101)
# The flags that are not named like their argument in Python.
_FLAGS = {"key": "--key-file", "random_state": "--seed", "sanitizer": "--model"}
_command_lines: list[bool] = []


def fold(text: object) -> str:
    """The form under which `Male`, ` male` and `MALE` are one name."""
    words = unicodedata.normalize("NFC", str(text)).split()
    return " ".join(words).casefold()


def listing(names: Iterable[object], *, most: int = 30) -> str:
    """Names for a message, cut short when there are many."""
    texts = [str(name) for name in names]
    shown = ", ".join(texts[:most])
    if len(texts) <= most:
        return shown
    return f"{shown} and {len(texts) - most} more"


def option(name: str, value: object = None) -> str:
    """An option for a message, as its caller would type it: `--max-leak 0.2` or `max_leak=0.2`."""
    if _command_lines:
        flag = _FLAGS.get(name, "--" + name.replace("_", "-"))
        return flag if value is None else f"{flag} {value}"
    return f"{name}=" if value is None else f"{name}={value!r}"


def by_caller(*, command: str, python: str) -> str:
    """The advice that suits the caller, where the two differ by more than an option's spelling."""
    return command if _command_lines else python


@contextmanager
def on_command_line() -> Iterator[None]:
    """Within this block, and in any thread, messages name the command's flags."""
    _command_lines.append(True)
    try:
        yield
    finally:
        _command_lines.pop()


def match_column(name: Hashable, columns: Iterable[Hashable]) -> Hashable | None:
    """The column spelled exactly so, or else the one that differs in spaces and case alone."""
    columns = list(columns)
    if name in columns:
        return name
    alike = [column for column in columns if fold(column) == fold(name)]
    if len(alike) > 1:
        raise DripError(
            f'"{name}" could mean any of the columns {listing(alike)}. '
            "Spell it exactly, or rename one."
        )
    return alike[0] if alike else None


def find_column(name: Hashable, columns: Iterable[Hashable], source: str = "the data") -> Hashable:
    """Like `match_column`, but a missing column is an error that lists those there are."""
    columns = list(columns)
    found = match_column(name, columns)
    if found is not None:
        return found
    folded = {fold(column): column for column in columns}
    close = difflib.get_close_matches(fold(name), folded, n=1)
    hint = f' Did you mean "{folded[close[0]]}"?' if close else ""
    raise DripError(f'no column "{name}" in {source}.{hint} Columns: {column_listing(columns)}')


def pair_columns(
    names: Iterable[Hashable], columns: Iterable[Hashable]
) -> dict[Hashable, Hashable]:
    """`match_column` for many names, in linear time. Names without a match are left out."""
    alike: dict[str, list[Hashable]] = {}
    for column in columns:
        alike.setdefault(fold(column), []).append(column)
    found = {name: match_column(name, alike.get(fold(name), ())) for name in names}
    return {name: column for name, column in found.items() if column is not None}


def column_listing(columns: Iterable[Hashable]) -> str:
    """Column names for a message, unless they may be a record that was taken for the header."""
    names = [str(column) for column in columns]
    if _may_be_record(names):
        return (
            f"{len(names)} names that are not shown, as they look like a record. If the table has "
            "no header, read it with --no-header, or in pandas with header=None"
        )
    return listing(names)


def _may_be_record(names: list[str]) -> bool:
    """Whether some names are values, other than years or the numbers of the columns."""
    values = [name for name in names if _VALUE.fullmatch(name.strip())]
    if not all(map(str.isdecimal, values)):
        return True
    numbers = list(map(int, values))
    if all(number in _YEARS for number in numbers):
        return False
    if len(numbers) == len(names):
        return numbers != sorted(set(numbers))
    return len(numbers) < 2 or numbers != list(range(numbers[0], numbers[0] + len(numbers)))
