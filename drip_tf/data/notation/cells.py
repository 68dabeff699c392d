"""Cells as text: trimming, the words for "missing", and text that a spreadsheet would run."""

import re
import unicodedata
from collections.abc import Callable, Iterable

import pyarrow as pa
import pyarrow.compute as pc

Cells = list[pa.Array]  # some rows of a table, as one array for each column

BLANKS = " \t\r\n\x00\x1a\u00a0\u2007\u200b\u202f\u3000\ufeff"

_SPREADSHEET_ERRORS = {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
_GAP_WORDS = {"", "?", "n/a", "N/A", "N/a", "NaN", "nan", "NULL", "null", "\\N", "<NA>"}
GAPS = frozenset(_GAP_WORDS | _SPREADSHEET_ERRORS)
# Missing among numbers, dates and booleans, but fair names for a category.
DOUBTFUL_GAPS = frozenset(
    {"NA", "na", "N.A.", "n.a.", "None", "none", "Null", "NAN", "NaT", "-", "--", "–", "—", "."}
)

_UNSEEN = r"[\s\pZ\pC]"  # any space, and characters that show nothing
_FORMULA = rf"^{_UNSEEN}*[=+\-@＝＠]\s*\S"
_SIGNED_NUMBER = r"[+\-] ?[$€£¥₹]?[\d., ]*\d(?:[eE][+\-]?\d+)? ?[%$€£¥₹]?"
_HARMLESS = rf"^{_UNSEEN}*(?:[+\-/]+|{_SIGNED_NUMBER}|-[Ii]nf(?:inity)?){_UNSEEN}*$"
_LONGEST_QUOTE = 40  # characters of a cell that a message shows


def clean(texts: pa.Array) -> pa.Array:
    """Trimmed, with accents composed, and without the apostrophe that `defuse` adds."""
    texts = pc.utf8_trim(texts, BLANKS)
    texts = rewrite(texts, not_ascii(texts), lambda text: unicodedata.normalize("NFC", text))
    marked = pc.starts_with(texts, "'")
    if any_true(marked):
        rest = pc.utf8_slice_codeunits(texts, 1)
        defused = pc.and_(marked, is_formula(rest))
        texts = pc.if_else(defused, pc.utf8_trim(rest, BLANKS), texts)
    return texts


def cleaned(texts: Iterable[str]) -> list[str]:
    """`clean`, for a few texts in Python."""
    return clean(strings(texts)).to_pylist()


def rewrite(texts: pa.Array, where: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Change a few texts in Python, and leave the bulk to Arrow."""
    if not any_true(where):
        return texts
    where = where.fill_null(False)
    changed = strings(change(text) for text in texts.filter(where).to_pylist())
    return pc.replace_with_mask(texts, where, changed)


def encoded(cells: pa.Array) -> pa.DictionaryArray:
    """Any cells as their distinct texts and an index for each row, so a text is looked at once."""
    if pa.types.is_dictionary(cells.type):
        return cells
    try:
        texts = cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, records and bytes
        texts = strings(map(as_text, cells.to_pylist()))
    return texts.fill_null("").dictionary_encode()


def clean_texts(cells: pa.Array) -> pa.Array:
    """Cells of any type as clean text."""
    return clean(decoded(encoded(cells)))


def decoded(cells: pa.Array) -> pa.Array:
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def as_bytes(text: str) -> bytes:
    """The bytes that `encoded` reads as this text."""
    if re.fullmatch(r"0x(?:[0-9a-f]{2})+", text):
        raw = bytes.fromhex(text.removeprefix("0x"))
        if as_text(raw) == text:
            return raw
    return text.encode()


def as_text(value: object) -> str:
    if not isinstance(value, bytes):
        return "" if value is None else str(value)
    try:
        return value.decode()
    except UnicodeDecodeError:
        return f"0x{value.hex()}"


def strings(texts: Iterable[str | None]) -> pa.Array:
    return pa.array(list(texts), pa.string())


def substitute(texts: pa.Array, pattern: str, replacement: str) -> pa.Array:
    return pc.replace_substring_regex(texts, pattern, replacement)


def concatenate(*parts: pa.Array | str) -> pa.Array:
    """Row by row. A plain string goes into every row."""
    return pc.binary_join_element_wise(*parts, "")


def matches(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(texts, pattern)


def not_ascii(texts: pa.Array) -> pa.Array:
    return pc.invert(pc.string_is_ascii(texts))


def any_true(flags: pa.Array) -> bool:
    return bool(pc.any(flags).as_py())


def any_match(texts: pa.Array, pattern: str) -> bool:
    return any_true(matches(texts, pattern))


def is_formula(texts: pa.Array) -> pa.Array:
    """Signed numbers and categories such as `+1`, `-` and `+/-` are not formulas."""
    return pc.and_not(matches(texts, _FORMULA), matches(texts, _HARMLESS))


def defuse(texts: pa.Array) -> pa.Array:
    """Put an apostrophe, a spreadsheet's own mark for text, before whatever it would run."""
    return rewrite(texts, is_formula(texts), lambda text: "'" + text)


def quoted(text: str) -> str:
    """A cell for a message."""
    return f'"{text[:_LONGEST_QUOTE]}…"' if len(text) > _LONGEST_QUOTE else f'"{text}"'
