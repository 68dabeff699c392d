"""How the first rows of delimited text are quoted and spaced, which a CSV parser does not tell."""

import re
from collections.abc import Sequence

from drip_tf.data.notation.cells import DOUBTFUL_GAPS, GAPS
from drip_tf.io.tables.dialect import TextStyle


def style_of(header: str, records: Sequence[str], separator: str) -> TextStyle:
    """From the text of the header, which may be empty, and of some rows under it."""
    names = _fields(header, separator)
    rows = [_fields(record, separator) for record in records]
    columns = range(max(map(len, rows), default=0))
    quoted = {column: _is_quoted(_column(rows, column), separator) for column in columns}
    return TextStyle(
        separator=separator,
        spaced=_spaced(rows),
        header_spaced=_spaced([names]),
        quoted={column: shown for column, shown in quoted.items() if shown is not None},
        header_quoted=bool(_is_quoted(names, separator)),
    )


def _fields(record: str, separator: str) -> list[str]:
    """The cells of a row with their quotes and spaces."""
    mark = re.escape(separator)
    in_quotes = r' *"[^"]*(?:""[^"]*)*"'
    return re.findall(rf"{mark}({in_quotes}|[^{mark}]*)", separator + record.rstrip("\r\n"))


def _spaced(rows: Sequence[Sequence[str]]) -> bool:
    after_separators = []
    for row in rows:
        after_separators += [field for field in row[1:] if field]
    return bool(after_separators) and all(field.startswith(" ") for field in after_separators)


def _column(rows: Sequence[Sequence[str]], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row)]


def _is_quoted(fields: Sequence[str], separator: str) -> bool | None:
    """Whether all values are in quotes, even those that need none. None if no cell shows it.

    Gaps show nothing, as R leaves its `NA` bare among quoted words.
    """
    special = re.compile(rf'[,;|"\s{re.escape(separator)}]')
    shown = None
    for field in fields:
        field = field.strip(" ")
        text = field.removeprefix('"').removesuffix('"')
        if text in GAPS or text in DOUBTFUL_GAPS:
            continue
        if not field.startswith('"'):
            return False
        if not special.search(text):
            shown = True
    return shown
