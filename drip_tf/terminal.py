"""Users' text on a terminal, where it must neither add lines nor steer the cursor."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len

_WIDEST_COLUMN = 50  # a longer cell pushes its own line out, and not every line
_TURNS_TEXT = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"


def printable(text: object) -> str:
    """Spell out the characters that would steer a terminal, or reverse the text around them."""
    return "".join(map(_printable, str(text)))


def aligned(rows: Iterable[Sequence[str]]) -> Iterator[str]:
    """Indented lines with the cells in columns."""
    cells = [list(map(printable, row)) for row in rows]
    longest = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    widths = [min(length, _WIDEST_COLUMN) for length in longest]
    for row in cells:
        yield f"  {'  '.join(map(_padded, row, widths))}".rstrip()


def _printable(character: str) -> str:
    if unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") or character in _TURNS_TEXT:
        return character.encode("unicode_escape").decode()
    return character


def _padded(cell: str, width: int) -> str:
    return cell + " " * (width - cell_len(cell))
