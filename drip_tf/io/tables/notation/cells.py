"""Cells as text: trimming, the words for "missing", and text that a spreadsheet would run."""

import unicodedata
from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

BLANKS = " \t\r\n\x00\x1a\u00a0\u2007\u200b\u202f\u3000\ufeff"

_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
GAPS = frozenset(
    {
        "",
        "?",
        "n/a",
        "N/A",
        "N/a",
        "NaN",
        "nan",
        "NULL",
        "null",
        "\\N",
        "<NA>",
        *_SPREADSHEET_ERRORS,
    }
)
# Missing among numbers, dates and booleans, but fair names for a category.
DOUBTFUL_GAPS = frozenset(
    {"NA", "na", "N.A.", "n.a.", "None", "none", "Null", "NAN", "NaT", "-", "--", "–", "—", "."}
)

_FORMULA = r"^\s*[=+\-@]\s*\S"
_HARMLESS = (
    r"^\s*(?:[+\-/]+|[+\-] ?[$€£¥₹]?[\d., ]*\d(?:[eE][+\-]?\d+)? ?[%$€£¥₹]?|-[Ii]nf(?:inity)?)\s*$"
)


def clean(texts: pa.Array) -> pa.Array:
    """Without the spaces around, with accents composed, and without the apostrophe that `defuse` adds."""
    texts = pc.utf8_trim(texts, BLANKS)
    texts = rewrite(
        texts, pc.invert(pc.string_is_ascii(texts)), lambda text: unicodedata.normalize("NFC", text)
    )
    marked = pc.starts_with(texts, "'")
    if pc.any(marked).as_py():
        rest = pc.utf8_slice_codeunits(texts, 1)
        texts = pc.if_else(pc.and_(marked, is_formula(rest)), pc.utf8_trim(rest, BLANKS), texts)
    return texts


def rewrite(texts: pa.Array, where: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Change a few texts in Python, and leave the bulk to Arrow."""
    if not pc.any(where).as_py():
        return texts
    where = where.fill_null(False)
    return pc.replace_with_mask(
        texts, where, strings([change(text) for text in texts.filter(where).to_pylist()])
    )


def encoded(cells: pa.Array) -> pa.DictionaryArray:
    """Any cells as their distinct texts and an index for each row, so that a text is looked at once."""
    if pa.types.is_dictionary(cells.type):
        return cells
    try:
        texts = cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, records and bytes
        texts = strings(["" if value is None else str(value) for value in cells.to_pylist()])
    return texts.fill_null("").dictionary_encode()


def decoded(cells: pa.Array) -> pa.Array:
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def strings(texts: list[str]) -> pa.Array:
    return pa.array(texts, pa.string())


def matches(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, pattern)


def any_match(texts: pa.Array, pattern: str) -> bool:
    return bool(pc.any(matches(texts, pattern)).as_py())


def is_formula(texts: pa.Array) -> pa.Array:
    """Signed numbers and categories such as `+1`, `-` and `+/-` are not formulas."""
    return pc.and_not(matches(texts, _FORMULA), matches(texts, _HARMLESS))


def defuse(texts: pa.Array) -> pa.Array:
    """Put an apostrophe, a spreadsheet's own mark for text, before whatever it would run."""
    return rewrite(texts, is_formula(texts), lambda text: "'" + text)


def quoted(text: str) -> str:
    """A cell for a message."""
    return f'"{text[:40]}…"' if len(text) > 40 else f'"{text}"'
