"""What a caller can tell the reader: the user's answers, and what a model knows of its columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

ValueKind = Literal["whole", "number", "boolean", "date", "text"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Each is worked out from the file when it is not given."""

    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    day_first: bool | None = None
    sheet: str | None = None
    header_row: int | None = None  # counted from 1, blank rows included
    no_header: bool = False  # the columns are named 1, 2, ...
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    text: tuple[str, ...] = ()  # columns that hold codes, whatever they look like


@dataclass(frozen=True)
class Hint:
    """What a column is expected to hold. A file that contradicts a `binding` hint is refused.

    An `intact` column is read for an attacker, so nothing is lost by typing it: times with UTC
    offsets stay text, and stored lists and records become Python lists and dicts.
    """

    kind: ValueKind | None = None
    categories: tuple[str, ...] = ()
    binding: bool = True
    intact: bool = False


@dataclass(frozen=True)
class Expected:
    """Columns that the file should have. Their names also find the header row and the sheet.

    `withheld` are those that it may lack, as a release and new rows lack the labels. In a file
    without a header, the other columns then keep the numbers that they have in the full table.
    """

    hints: Mapping[str, Hint] = field(default_factory=dict)
    others: Hint = Hint()  # for the columns that are not named
    withheld: tuple[str, ...] = ()
