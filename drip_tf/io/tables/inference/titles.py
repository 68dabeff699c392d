"""Which of the texts around a table may be copied into a release."""

import re
from collections.abc import Collection, Iterable

from drip_tf.names import fold

_YEAR = r"(?:19|20)\d\d"
_HARMLESS_FIGURES = (
    rf"\b{_YEAR}-\d\d-\d\d(?:[ t][\d:]+)?",
    rf"\b\d\d?[./]\d\d?[./]{_YEAR}\b",
    rf"\b{_YEAR}\b(?![.,]\d)",
    r"\b(?:q|h|v|sheet|table|page) ?\d\b",
)
_HARMLESS_FIGURE = re.compile("|".join(_HARMLESS_FIGURES))
_LONGEST_PHRASE = 5  # words of a value or a name that are looked for in a text

Phrase = tuple[str, ...]


def revealing(texts: Iterable[str], values: Iterable[str]) -> frozenset[str]:
    """The texts that quote one of the table's `values` ("Women only"), or give a figure."""
    texts = {text for text in texts if text.strip()}
    if not texts:
        return frozenset()
    phrases = {_words(value) for value in values if len(value.strip()) > 1}
    return frozenset(text for text in texts if _has_figure(text) or _has_phrase(text, phrases))


def mentions(texts: Iterable[str], names: Iterable[str]) -> bool:
    phrases = set(map(_words, names))
    return any(_has_phrase(text, phrases) for text in texts)


def _has_figure(text: str) -> bool:
    """Dates, years and the number of a quarter or a page do not count."""
    return re.search(r"\d", _HARMLESS_FIGURE.sub("", fold(text))) is not None


def _words(text: str) -> Phrase:
    return tuple(word.removesuffix("s") for word in re.findall(r"[^\W_]+", fold(text)))


def _has_phrase(text: str, phrases: Collection[Phrase]) -> bool:
    words = _words(text)
    for start in range(len(words)):
        for size in range(1, _LONGEST_PHRASE + 1):
            if words[start : start + size] in phrases:
                return True
    return False
