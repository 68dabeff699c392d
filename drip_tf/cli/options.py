"""The options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

if TYPE_CHECKING:
    from drip_tf.io.tables.options import ReadOptions

TABLES, IMAGES, VECTORS, FILES = (
    "Tables",
    "Images",
    "Vectors",
    "Table files, where a message asks for it",
)
_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "bar": "|", "space": " "}
_DECIMALS = {".": ".", "point": ".", ",": ",", "comma": ","}


def option(
    text: str, metavar: str | None = None, panel: str | None = None, *names: str, **more: Any
) -> Any:
    return Option(
        *names, help=text, metavar=metavar, rich_help_panel=panel, show_default=False, **more
    )


def argument(metavar: str, text: str) -> Any:
    return Argument(metavar=metavar, help=text, show_default=False)


Model = Annotated[Path, argument("MODEL.drip", "A model from `drip fit`.")]
Data = Annotated[
    Path,
    argument(
        "DATA", "A table (CSV, TSV, Parquet, xlsx), a folder of images, or an .npz of vectors."
    ),
]
Private = Annotated[list[str], option("A column that must stay secret. Repeat for several.", "COL")]
Public = Annotated[str | None, option("The column that should stay predictable.", "COL")]
Keep = Annotated[list[str] | None, option("Release this column unchanged.", "COL", TABLES)]
Drop = Annotated[list[str] | None, option("Leave this column out.", "COL", TABLES)]
Fill = Annotated[
    list[str] | None,
    option("Release this column with valid values unrelated to the row.", "COL", TABLES),
]
Method = Annotated[
    str | None,
    option(
        "variational, maxcorr, maxcorr2, ace, kernel or hsic. For vectors: drip, projection or mmd.",
        "NAME",
    ),
]
Steps = Annotated[
    int | None, option("Training steps in a round. Fewer are quicker, and worse.", "N", min=1)
]
TrainingSeed = Annotated[int | None, option("Makes training repeatable.", "N", min=0)]
Labels = Annotated[
    Path | None, option("A table with each image's file name and labels.", "FILE.csv", IMAGES)
]
Features = Annotated[
    str | None, option("imagenet (downloads ResNet-18 once) or identity.", "NAME", IMAGES)
]
SkipUnreadable = Annotated[
    bool, option("Go on without damaged images.", None, IMAGES, "--skip-unreadable")
]


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


def _read_options(
    separator: Annotated[
        str | None, option("comma, semicolon, tab, bar, or the character.", "CHAR", FILES)
    ] = None,
    encoding: Annotated[str | None, option("Such as cp1251 or shift_jis.", "NAME", FILES)] = None,
    decimal: Annotated[
        str | None, option("The decimal mark: point or comma.", "MARK", FILES)
    ] = None,
    dates: Annotated[DateOrder | None, option("day-first or month-first.", "ORDER", FILES)] = None,
    sheet: Annotated[str | None, option("The sheet of a workbook.", "NAME", FILES)] = None,
    header_row: Annotated[
        int | None, option("The row with the column names, from 1.", "N", FILES, min=1)
    ] = None,
    missing: Annotated[
        list[str] | None, option("A cell that means no value.", "TEXT", FILES)
    ] = None,
    not_missing: Annotated[
        list[str] | None, option("A cell, such as NA, that is a category.", "TEXT", FILES)
    ] = None,
    text: Annotated[
        list[str] | None, option("A column of codes that look like numbers.", "COL", FILES)
    ] = None,
) -> "ReadOptions":
    separator = _SEPARATORS.get(separator or "", separator)
    if separator is not None and (
        len(separator) != 1 or not separator.isascii() or separator in '"\r\n\0'
    ):
        raise BadParameter(
            "give comma, semicolon, tab, bar, or one ASCII character.", param_hint="--separator"
        )
    if decimal is not None and decimal not in _DECIMALS:
        raise BadParameter("give point or comma.", param_hint="--decimal")
    from drip_tf.io.tables.options import ReadOptions

    return ReadOptions(
        separator=separator,
        encoding=encoding,
        decimal=_DECIMALS.get(decimal or ""),
        day_first=None if dates is None else dates is DateOrder.DAY_FIRST,
        sheet=sheet,
        header_row=header_row,
        missing=tuple(cell.strip() for cell in missing or ()),
        not_missing=tuple(cell.strip() for cell in not_missing or ()),
        text=tuple(text or ()),
    )


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options for table files to a command, which receives them as one `reading` argument."""
    own = [
        parameter
        for name, parameter in inspect.signature(command).parameters.items()
        if name != "reading"
    ]
    added = [
        p.replace(kind=p.KEYWORD_ONLY) for p in inspect.signature(_read_options).parameters.values()
    ]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        reading = _read_options(
            **{parameter.name: arguments.pop(parameter.name) for parameter in added}
        )
        command(**arguments, reading=reading)

    vars(wrapper)["__signature__"] = inspect.Signature([*own, *added])
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
    return wrapper
