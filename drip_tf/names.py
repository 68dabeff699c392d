"""Matching of headers and categories as people type them."""

import difflib
import unicodedata
from collections.abc import Hashable, Iterable

from drip_tf.errors import DripError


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
    raise DripError(f'no column "{name}" in {source}.{hint} Columns: {listing(columns)}')
