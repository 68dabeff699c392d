"""The options for table files, which every command that reads a table takes."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter

from drip_tf.cli.options import option

if TYPE_CHECKING:
    from drip_tf.data.notation.options import ReadOptions

FILES = "Table files, where a message asks for it"
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "space": " "}
_DECIMALS = {".": ".", "point": ".", ",": ",", "comma": ","}


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


Separator = Annotated[
    str | None, option("comma, semicolon, tab, bar, space, or the character.", "CHAR", FILES)
]
Encoding = Annotated[str | None, option("Such as cp1251 or shift_jis.", "NAME", FILES)]
Decimal = Annotated[str | None, option("The decimal mark: point or comma.", "MARK", FILES)]
Dates = Annotated[DateOrder | None, option("day-first or month-first.", "ORDER", FILES)]
Sheet = Annotated[str | None, option("The sheet of a workbook.", "NAME", FILES)]
HeaderRow = Annotated[
    int | None, option("The row with the column names, from 1.", "N", FILES, min=1)
]
NoHeader = Annotated[
    bool,
    option("The first row is a record. Columns are 1, 2, ...", panel=FILES, flag="--no-header"),
]
Missing = Annotated[list[str] | None, option("A cell that means no value.", "TEXT", FILES)]
NotMissing = Annotated[
    list[str] | None, option("A cell, such as NA, that is a category.", "TEXT", FILES)
]
Text = Annotated[
    list[str] | None, option("A column of codes that look like numbers.", "COL", FILES)
]


def _read_options(
    *,
    separator: Separator = None,
    encoding: Encoding = None,
    decimal: Decimal = None,
    dates: Dates = None,
    sheet: Sheet = None,
    header_row: HeaderRow = None,
    no_header: NoHeader = False,
    missing: Missing = None,
    not_missing: NotMissing = None,
    text: Text = None,
) -> "ReadOptions":
    from drip_tf.data.notation.options import ReadOptions

    if no_header and header_row is not None:
        raise BadParameter("leave out either it or --header-row.", param_hint="--no-header")
    return ReadOptions(
        separator=None if separator is None else _separator(separator),
        encoding=encoding,
        decimal=None if decimal is None else _decimal(decimal),
        day_first=None if dates is None else dates is DateOrder.DAY_FIRST,
        sheet=sheet,
        header_row=header_row,
        no_header=no_header,
        missing=tuple(cell.strip() for cell in missing or ()),
        not_missing=tuple(cell.strip() for cell in not_missing or ()),
        text=tuple(text or ()),
    )


def _separator(word: str) -> str:
    character = _SEPARATORS.get(word, word)
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise BadParameter(
            "give comma, semicolon, tab, bar, space, or one ASCII character.",
            param_hint="--separator",
        )
    return character


def _decimal(word: str) -> str:
    if word not in _DECIMALS:
        raise BadParameter("give point or comma.", param_hint="--decimal")
    return _DECIMALS[word]


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Add these options to a command, which receives them as its one `reading` argument."""
    own = dict(inspect.signature(command).parameters)
    del own["reading"]
    added = inspect.signature(_read_options).parameters

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        for_reading = {name: arguments.pop(name) for name in added}
        command(**arguments, reading=_read_options(**for_reading))

    # Typer finds a command's options in its signature and its annotations.
    parameters = [*own.values(), *added.values()]
    vars(wrapper)["__signature__"] = inspect.Signature(parameters)
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
