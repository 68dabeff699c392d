"""Which of the texts around a table may be copied into a release."""

import re
from collections.abc import Collection, Iterable

from drip_tf.names import fold

_DATE_OR_YEAR = re.compile(
    r"\b(?:19|20)\d\d-\d\d-\d\d(?:[ t][\d:]+)?|\b\d\d?[./]\d\d?[./](?:19|20)\d\d\b|\b(?:19|20)\d\d\b(?![.,]\d)"
    r"|\b(?:q|h|v|sheet|table|page) ?\d\b"
)
_LONGEST_PHRASE = 5


def revealing(texts: Iterable[str], values: Iterable[str]) -> frozenset[str]:
    """The texts that quote one of the table's `values` ("Women only"), or give a figure other than a date."""
    texts = {text for text in texts if text.strip()}
    if not texts:
        return frozenset()
    phrases = {_words(value) for value in values if len(value.strip()) > 1}
    return frozenset(
        text
        for text in texts
        if re.search(r"\d", _DATE_OR_YEAR.sub("", fold(text))) or _has(text, phrases)
    )


def mentions(texts: Iterable[str], names: Iterable[str]) -> bool:
    phrases = {_words(name) for name in names}
    return any(_has(text, phrases) for text in texts)


def _words(text: str) -> tuple[str, ...]:
    return tuple(word.removesuffix("s") for word in re.findall(r"[^\W_]+", fold(text)))


def _has(text: str, phrases: Collection[tuple[str, ...]]) -> bool:
    words = _words(text)
    sizes = range(1, _LONGEST_PHRASE + 1)
    return any(
        words[start : start + size] in phrases for start in range(len(words)) for size in sizes
    )
