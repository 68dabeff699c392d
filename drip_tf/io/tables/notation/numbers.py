"""Numbers as a file spells them: decimal and thousands marks, currency and percent signs, accountants' negatives."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.io.tables.notation.cells import any_match, matches, rewrite
from drip_tf.io.tables.options import Kind

_PREFIX = re.compile(r"^[(+\-−]?([$€£¥₹]\s?)")
_SUFFIX = re.compile(r"(\s?[%$€£¥₹])[)\-]?$")
_NEGATIVES = {r"^-": "-{}", r"^−": "−{}", r"^\(.*\)$": "({})", r"\d\D*-$": "{}-"}


@dataclass(frozen=True, kw_only=True)
class Numbers:
    """`parse` takes any thousands mark and any form of minus. The other fields say how `format` writes."""

    decimal: str = "."
    prefix: str = ""
    suffix: str = ""
    whole: bool = False
    thousands: str = ""
    negative: str = "-{}"
    plus: bool = False
    places: int = 0  # zeros are added up to this many decimals; nothing is ever rounded away

    @property
    def kind(self) -> Kind:
        return "whole" if self.whole else "number"

    @classmethod
    def proposals(cls, examples: Sequence[str], decimals: str) -> list[Self]:
        """One reading for each decimal mark, with the unit that the examples carry."""
        prefix, suffix = (
            next((found[1] for text in examples if (found := pattern.search(text))), "")
            for pattern in (_PREFIX, _SUFFIX)
        )
        return [cls(decimal=mark, prefix=prefix, suffix=suffix) for mark in decimals]

    def parse(self, texts: pa.Array) -> pa.Array:
        """Null where a text is not a number in this notation."""
        if (
            "%" not in self.suffix and pc.all(pc.ascii_is_decimal(texts)).as_py()
        ):  # the common case, without patterns
            return texts.cast(pa.int64() if self.whole else pa.float64())
        if any_match(texts, r"[^\d.,\-]|.-"):
            texts = self._bare(texts)
        point, group = re.escape(self.decimal), "[,' ]" if self.decimal == "." else "[.' ]"
        digits = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"  # the last: lakhs
        number = rf"^-?(?:(?:(?:{digits})(?:{point}\d*)?|{point}\d+)(?:[eE][+\-]?\d{{1,3}})?|(?i:inf|infinity))$"
        texts = pc.if_else(matches(texts, number), texts, None)
        if any_match(texts, group):
            texts = pc.replace_substring_regex(texts, group, "")
        if self.decimal != ".":
            texts = pc.replace_substring(texts, self.decimal, ".")
        if "%" in self.suffix:
            texts = pc.replace_substring_regex(texts, r"^([\d.\-]+)$", r"\1e-2")
        if self.whole and not any_match(texts, r"[.eE]"):
            return texts.cast(pa.int64())  # not through a float, which holds only 15 digits
        values = texts.cast(pa.float64())
        return values.cast(pa.int64()) if self.whole else values

    def _bare(self, texts: pa.Array) -> pa.Array:
        texts = rewrite(texts, pc.invert(pc.string_is_ascii(texts)), _narrow)
        for unit, pattern in (
            (self.prefix, r"^([(+\-]?){} ?()"),
            (self.suffix, r"() ?{}([)\-]?)$"),
        ):
            if unit:
                texts = pc.replace_substring_regex(
                    texts, pattern.format(re.escape(unit.strip())), r"\1\2"
                )
        texts = pc.replace_substring_regex(texts, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
        return pc.replace_substring_regex(texts, r"^\+([\d.,])", r"\1")

    def styled(self, examples: Sequence[str], *, whole: bool) -> Self:
        """This reading, set to write as the examples are written."""
        point = re.escape(self.decimal)
        plain = [text for text in examples if "e" not in text.lower()]
        marks = Counter(
            found[1] for text in plain if (found := re.search(rf"\d([^\d{point}])\d{{3}}", text))
        )
        fractions = [
            found[1] if (found := re.search(rf"{point}(\d*)", text)) else "" for text in plain
        ]
        fewest = min(map(len, fractions), default=0)
        padded = any(len(digits) == fewest and digits.endswith("0") for digits in fractions)
        forms = (
            form for text in examples for sign, form in _NEGATIVES.items() if re.search(sign, text)
        )
        unsigned = any(re.match(r"[\d.,]*[1-9]", text) for text in examples)
        return replace(
            self,
            whole=whole,
            thousands=marks.most_common(1)[0][0] if marks else "",
            negative=next(forms, "-{}"),
            plus=not unsigned and any(text.startswith("+") for text in examples),
            places=fewest if padded else min(fewest, 1),
        )

    def format(self, values: pa.Array) -> pa.Array:
        if "%" in self.suffix:
            values = pc.round(pc.multiply(values.cast(pa.float64()), 100), 10)
        texts = values.cast(pa.string())
        texts = rewrite(texts, matches(texts, r"e(?:\+1[0-5]|-\d)$"), _positional)
        for have in range(self.places):
            pattern, point = (rf"^(-?\d+\.\d{{{have}}})$", "") if have else (r"^(-?\d+)$", ".")
            texts = pc.replace_substring_regex(
                texts, pattern, r"\1" + point + "0" * (self.places - have)
            )
        if self.thousands:
            while any_match(texts, r"^-?\d{4}"):
                texts = pc.replace_substring_regex(texts, r"^(-?\d+)(\d{3})", r"\1_\2")
        if self.decimal != ".":
            texts = pc.replace_substring(texts, ".", self.decimal)
        if self.thousands:
            texts = pc.replace_substring(texts, "_", self.thousands)
        if self.plus:
            texts = pc.replace_substring_regex(texts, r"^([\d.,]*[1-9])", r"+\1")
        if self.prefix or self.suffix:
            texts = pc.replace_substring_regex(
                texts, r"^([+\-]?)(.+)$", rf"\1{self.prefix}\2{self.suffix}"
            )
        if self.negative != "-{}":
            texts = pc.replace_substring_regex(texts, r"^-(.+)$", self.negative.format(r"\1"))
        return texts


def all_whole(values: pa.Array, texts: pa.Array) -> bool:
    """Whether parsed numbers can be held as 64-bit integers without loss."""
    numbers = values.drop_null().to_numpy()
    if not np.array_equal(numbers, np.floor(numbers)):
        return False
    largest = np.abs(numbers).max(initial=0)
    return bool(largest < 2**53 or (largest < 9e18 and not any_match(texts, r"[^\d\-]")))


def _narrow(text: str) -> str:
    """Full-width digits, no-break spaces and typographic signs in their plain forms; but 10² is not 102."""
    plain = "".join(
        c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in text
    )
    return plain.translate(str.maketrans("−–’", "--'"))


def _positional(text: str) -> str:
    return np.format_float_positional(float(text), trim="-")
