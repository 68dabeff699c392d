"""Numbers as a file spells them: decimal and thousands marks, units, accountants' negatives."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.data.notation.cells import any_match, matches, not_ascii, rewrite, substitute
from drip_tf.data.notation.options import ValueKind
from drip_tf.limits import EXACT_WHOLES
from drip_tf.names import fold

_PREFIX = r"^[(+\-−]?([$€£¥₹]\s?)"
_SUFFIX = r"(\s?[%$€£¥₹])[)\-]?$"
_MINUS = "-{}"
_NEGATIVES = {r"^-": _MINUS, r"^−": "−{}", r"^\(.*\)$": "({})", r"\d\D*-$": "{}-"}
_NO_FRACTION = r"^(-?\d+)(?:\.0*)?$"

_AMOUNT = r"[\-−]?[$€£¥₹]? ?[.,]?\d(?:[\d.,'’ ]*\d)?(?:e[+\-]?\d+)? ?(?:[%$€£¥₹]|years?|yrs?)?"
_BEFORE_BOUND = (
    r"[<>]=?|=[<>]|[≤≥⩽⩾≦≧]|over|above|under|below|up to|at (?:least|most)"
    r"|(?:more|less|greater|fewer|older|younger) than(?: or equal to)?"
)
_AFTER_BOUND = (
    r"\+|plus|(?:or|and|&) "
    r"(?:more|over|above|up|higher|greater|older|less|fewer|under|below|lower|younger)"
)
BOUND = re.compile(rf"(?:{_BEFORE_BOUND}) ?{_AMOUNT}|{_AMOUNT} ?(?:{_AFTER_BOUND})")


def is_bound(text: str) -> bool:
    """Whether a cell is a top or bottom code, such as `> 89`, `<0.5`, `90+` or `85 and over`."""
    return BOUND.fullmatch(fold(text)) is not None


@dataclass(frozen=True, kw_only=True)
class Numbers:
    """`parse` takes any thousands mark and any minus. The other fields say how `format` writes."""

    decimal: str = "."
    prefix: str = ""
    suffix: str = ""
    bare: bool = False  # whether most cells lack that unit, so that it is read and not written
    whole: bool = False
    thousands: str = ""
    negative: str = _MINUS
    plus: bool = False
    places: int = 0  # zeros are added up to this many decimals; nothing is ever rounded away

    @property
    def kind(self) -> ValueKind:
        return "whole" if self.whole else "number"

    @property
    def pattern(self) -> str:
        """Matches a number without its unit, and with a leading minus if it is negative."""
        return _number_pattern(self.decimal, self._thousands_marks)

    @property
    def _thousands_marks(self) -> str:
        return "[,' ]" if self.decimal == "." else "[.' ]"

    @classmethod
    def proposals(cls, examples: Sequence[str], decimals: str) -> list[Self]:
        """One reading for each decimal mark, with the unit that the examples carry."""
        prefix = next(iter(_found(_PREFIX, examples)), "")
        suffix = next(iter(_found(_SUFFIX, examples)), "")
        return [cls(decimal=mark, prefix=prefix, suffix=suffix) for mark in decimals]

    def parse(self, texts: pa.Array) -> pa.Array:
        """Null where a text is not a number in this notation."""
        plain = self._plain(texts)
        return _integers(plain) if self.whole else plain.cast(pa.float64())

    def all_whole(self, texts: pa.Array, values: pa.Array) -> bool:
        """Whether 64-bit integers hold these texts, which `parse` read as `values`, in full."""
        numbers = values.drop_null().to_numpy()
        if not np.array_equal(numbers, np.floor(numbers)):
            return False
        if np.abs(numbers).max(initial=0) < EXACT_WHOLES:
            return True
        try:
            substitute(self._plain(texts), _NO_FRACTION, r"\1").cast(pa.int64())
        except pa.ArrowInvalid:  # too large, or with an exponent
            return False
        return True

    def styled(self, examples: Sequence[str], *, whole: bool) -> Self:
        """This reading, set to write as the examples are written."""
        point = re.escape(self.decimal)
        positional = [text for text in examples if "e" not in text.lower()]
        marks = Counter(_found(rf"\d([^\d{point}])\d{{3}}", positional))
        unsigned = any(re.match(r"[\d.,]*[1-9]", text) for text in examples)
        with_unit = len(_found(_PREFIX, examples)) + len(_found(_SUFFIX, examples))
        return replace(
            self,
            bare=0 < with_unit <= len(examples) / 2,
            whole=whole,
            thousands=marks.most_common(1)[0][0] if marks else "",
            negative=_negative_form(examples),
            plus=not unsigned and any(text.startswith("+") for text in examples),
            places=_places(positional, self.decimal),
        )

    def format(self, values: pa.Array) -> pa.Array:
        if "%" in self.suffix:
            values = pc.round(pc.multiply(values.cast(pa.float64()), 100), 10)
        texts = values.cast(pa.string())
        texts = rewrite(texts, matches(texts, r"e(?:\+1[0-5]|-\d)$"), _positional)
        texts = self._with_marks(self._with_zeros(texts))
        if self.plus:
            texts = substitute(texts, r"^([\d.,]*[1-9])", r"+\1")
        if (self.prefix or self.suffix) and not self.bare:
            texts = substitute(texts, r"^([+\-]?)(.+)$", rf"\1{self.prefix}\2{self.suffix}")
        if self.negative != _MINUS:
            texts = substitute(texts, r"^-(.+)$", self.negative.format(r"\1"))
        return texts

    def _plain(self, texts: pa.Array) -> pa.Array:
        """As Arrow spells numbers, and null where a text is none."""
        percent = "%" in self.suffix
        if not percent and pc.all(pc.ascii_is_decimal(texts)).as_py():
            return texts  # the common case needs no patterns
        if any_match(texts, r"[^\d.,\-]|.-"):
            texts = self._without_units(texts)
        texts = pc.if_else(matches(texts, self.pattern), texts, None)
        if any_match(texts, self._thousands_marks):
            texts = substitute(texts, self._thousands_marks, "")
        if self.decimal != ".":
            texts = pc.replace_substring(texts, self.decimal, ".")
        return substitute(texts, r"^([\d.\-]+)$", r"\1e-2") if percent else texts

    def _without_units(self, texts: pa.Array) -> pa.Array:
        """Also with a leading minus for any form of negative, and without a plus."""
        texts = rewrite(texts, not_ascii(texts), _narrow)
        if self.prefix:
            texts = substitute(texts, rf"^([(+\-]?){re.escape(self.prefix.strip())} ?", r"\1")
        if self.suffix:
            texts = substitute(texts, rf" ?{re.escape(self.suffix.strip())}([)\-]?)$", r"\1")
        texts = substitute(texts, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
        return substitute(texts, r"^\+([\d.,])", r"\1")

    def _with_zeros(self, texts: pa.Array) -> pa.Array:
        if self.places:
            texts = substitute(texts, r"^(-?\d+)$", r"\1." + "0" * self.places)
        for have in range(1, self.places):
            zeros = "0" * (self.places - have)
            texts = substitute(texts, rf"^(-?\d+\.\d{{{have}}})$", r"\1" + zeros)
        return texts

    def _with_marks(self, texts: pa.Array) -> pa.Array:
        # An underscore stands in for the thousands mark, which may be the point.
        while self.thousands and any_match(texts, r"^-?\d{4}"):
            texts = substitute(texts, r"^(-?\d+)(\d{3})", r"\1_\2")
        if self.decimal != ".":
            texts = pc.replace_substring(texts, ".", self.decimal)
        if self.thousands:
            texts = pc.replace_substring(texts, "_", self.thousands)
        return texts


def _number_pattern(decimal: str, group: str) -> str:
    point = re.escape(decimal)
    in_thousands = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    in_lakhs = rf"[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    mantissa = rf"(?:\d+|{in_thousands}|{in_lakhs})(?:{point}\d*)?|{point}\d+"
    exponent = r"[eE][+\-]?\d{1,3}"
    return rf"^-?(?:(?:{mantissa})(?:{exponent})?|(?i:inf|infinity))$"


def _integers(plain: pa.Array) -> pa.Array:
    """Not by way of a float, which holds only 15 digits, unless a text has an exponent."""
    if not any_match(plain, r"[.eE]"):
        return plain.cast(pa.int64())
    exact = matches(plain, _NO_FRACTION)
    digits = substitute(pc.if_else(exact, plain, None), _NO_FRACTION, r"\1")
    others = pc.if_else(exact, None, plain).cast(pa.float64())
    return pc.coalesce(digits.cast(pa.int64()), others.cast(pa.int64()))


def _found(pattern: str, texts: Iterable[str]) -> list[str]:
    """The pattern's group, from each text that has it."""
    searches = (re.search(pattern, text) for text in texts)
    return [found[1] for found in searches if found]


def _negative_form(examples: Sequence[str]) -> str:
    for text in examples:
        for sign, form in _NEGATIVES.items():
            if re.search(sign, text):
                return form
    return _MINUS


def _places(examples: Sequence[str], decimal: str) -> int:
    """The decimals that every example has, if zeros were added to reach them. Else one at most."""
    fractions = _found(rf"{re.escape(decimal)}(\d*)", examples)
    if not examples or len(fractions) < len(examples):
        return 0
    fewest = min(map(len, fractions))
    padded = any(len(digits) == fewest and digits.endswith("0") for digits in fractions)
    return fewest if padded else min(fewest, 1)


def _narrow(text: str) -> str:
    """Full-width digits, no-break spaces and typographic signs in their plain forms."""
    if any(unicodedata.category(character) == "No" for character in text):
        return text  # 10² is not 102
    return unicodedata.normalize("NFKC", text).translate(str.maketrans("−–’", "--'"))


def _positional(text: str) -> str:
    return np.format_float_positional(float(text), trim="-")
