"""Categories and booleans as a file spells them."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.data.notation.cells import cleaned, strings
from drip_tf.data.notation.options import ValueKind
from drip_tf.names import fold


@dataclass(frozen=True)
class Booleans:
    kind: ClassVar[ValueKind] = "boolean"
    true: str = "True"
    false: str = "False"

    def parse(self, texts: pa.Array) -> pa.Array:
        """Null where a text is neither word, in any letter case."""
        words = strings([self.false.lower(), self.true.lower()])
        return pc.index_in(pc.utf8_lower(texts), words).cast(pa.bool_())

    def styled(self, examples: Sequence[str]) -> Self:
        """Both words in the case of the commonest example, since a small file may hold only one."""
        if examples[0].isupper():
            case = str.upper
        elif examples[0].islower():
            case = str.lower
        else:
            case = str.title
        return replace(self, true=case(self.true), false=case(self.false))

    def format(self, values: pa.Array) -> pa.Array:
        return pc.if_else(values, self.true, self.false)


# Categories in their own right, unless a model says that the column is boolean.
OTHER_BOOLEANS = (Booleans("yes", "no"), Booleans("y", "n"), Booleans("t", "f"), Booleans("1", "0"))


@dataclass(frozen=True)
class MixedBooleans(Booleans):
    """Reads any of the pairs of words, in a column that a model knows to be boolean."""

    def parse(self, texts: pa.Array) -> pa.Array:
        return pc.coalesce(*(words.parse(texts) for words in (Booleans(), *OTHER_BOOLEANS)))


@dataclass(frozen=True)
class Words:
    """Reads all spellings of a category as one, and writes the one that the file uses most.

    A row's own spelling is never kept, because `MALE` against `male` can tell who typed the row.
    """

    kind: ClassVar[ValueKind] = "text"
    meanings: Mapping[str, str] = field(default_factory=dict)
    spellings: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def learn(cls, cells: Sequence[str], categories: Sequence[str] = ()) -> Self:
        """From a column's distinct `cells`, commonest first, and a model's names for them."""
        loosely_distinct = len(set(map(loose, categories))) == len(categories)
        key = loose if loosely_distinct else fold
        names = {key(name): name for name in categories}
        codes = {name.lstrip("0"): name for name in categories if name.isdecimal()}
        meanings: dict[str, str] = {}
        spellings: dict[str, str] = {}
        for cell, text in zip(cells, cleaned(cells), strict=True):
            if text.isdecimal() and text not in names and text.lstrip("0") in codes:
                names[text] = codes[text.lstrip("0")]  # a spreadsheet dropped the leading zeros
            meanings[text] = text if text in categories else names.setdefault(key(text), text)
            spellings.setdefault(meanings[text], cell)
        return cls(_changes(meanings), _changes(spellings))

    def parse(self, texts: pa.Array) -> pa.Array:
        return _translate(texts, self.meanings)

    def format(self, values: pa.Array) -> pa.Array:
        return _translate(values.cast(pa.string()), self.spellings)


def loose(text: str) -> str:
    """Besides case and spaces, full-width letters and a closing period (`>50K.`) do not count."""
    return fold(unicodedata.normalize("NFKC", text)).removesuffix(".")


def _changes(mapping: Mapping[str, str]) -> dict[str, str]:
    return {old: new for old, new in mapping.items() if old != new}


def _translate(texts: pa.Array, mapping: Mapping[str, str]) -> pa.Array:
    if not mapping:
        return texts
    entries = pc.index_in(texts, strings(mapping))
    return pc.coalesce(strings(mapping.values()).take(entries), texts)
