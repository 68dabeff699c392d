"""How the first rows of delimited text are quoted and spaced, which a CSV parser does not tell."""

import re
from collections.abc import Sequence

from drip_tf.io.tables.dialect import TextStyle


def style_of(header: str, records: Sequence[str], separator: str) -> TextStyle:
    """From the text of the header, which may be empty, and of some rows under it."""
    names = _fields(header, separator)
    rows = [_fields(record, separator) for record in records]
    columns = range(max(map(len, rows), default=0))
    return TextStyle(
        separator=separator,
        spaced=_spaced(rows),
        header_spaced=_spaced([names]),
        quoted=frozenset(column for column in columns if _always_quoted(rows, column, separator)),
        header_quoted=all(name.lstrip(" ").startswith('"') for name in names if name.strip()),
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


def _always_quoted(rows: Sequence[Sequence[str]], column: int, separator: str) -> bool:
    """Quotes around every value, even where none is needed. R leaves its `NA` bare among them."""
    fields = [row[column].strip(" ") for row in rows if column < len(row)]
    fields = [field for field in fields if field not in ("", "NA")]
    special = rf'[,;|\t"\r\n{re.escape(separator)}]'
    needless = any(not re.search(special, field[1:-1]) for field in fields)
    return needless and all(field.startswith('"') for field in fields)
