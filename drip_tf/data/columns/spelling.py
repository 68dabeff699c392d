"""How training spelled a column, and so how every release does.

A notation that is worked out from the raw file tells of its cells: whether one had a thousands
mark, a fraction or capitals. So a release takes only the file's dialect from there.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from drip_tf.data.columns.cells import as_spellings, holds
from drip_tf.data.notation.column import FileColumn, Notation
from drip_tf.data.notation.dates import Dates
from drip_tf.data.notation.inference import Inference
from drip_tf.data.notation.numbers import Numbers
from drip_tf.data.notation.options import Hint, ReadOptions
from drip_tf.data.notation.survey import Survey
from drip_tf.data.notation.words import Booleans, Words
from drip_tf.errors import DripError

_NOTATIONS: dict[str, type[Notation]] = {
    "numbers": Numbers,
    "dates": Dates,
    "booleans": Booleans,
    "words": Words,
}


@dataclass(frozen=True)
class Spelling:
    notation: Notation
    marker: str = ""  # the word for a gap
    in_frames: bool = False  # whether the cells came as such text in Python, and not in a file

    def in_file(self, column: FileColumn, decimal: str | None, *, is_text: bool) -> FileColumn:
        """The file's column, set to write in this spelling and in the file's dialect.

        The dialect is the `decimal` mark if the file shows one, the unit of a number, and the
        order of a date's parts. Where the file `is_text` a number keeps its thousands marks, and in
        any other format it is bare.
        """
        own = self.notation
        theirs = column.notation if column.filled else own
        if isinstance(own, Numbers) and not is_text:
            own = _in_dialect(Numbers(whole=own.whole), theirs, getattr(theirs, "decimal", "."))
        elif isinstance(own, Numbers):
            own = _in_dialect(own, theirs, decimal or own.decimal)
        elif isinstance(own, Dates) and isinstance(theirs, Dates):
            time = theirs.time if own.time and theirs.time and "%f" not in own.time else own.time
            padded = own.padded if theirs.day == own.day else theirs.padded
            own = replace(own, day=theirs.day, time=time, padded=padded)
        elif isinstance(own, Dates) and isinstance(theirs, Notation):
            own = theirs  # a spreadsheet's numbers of days
        return replace(column, notation=own, marker=self.marker)

    def to_manifest(self) -> dict[str, Any]:
        name = next(name for name, cls in _NOTATIONS.items() if isinstance(self.notation, cls))
        return {"name": name, **asdict(self)}

    @classmethod
    def from_manifest(cls, entry: Mapping[str, Any]) -> Self:
        notation = _NOTATIONS[entry["name"]](**entry["notation"])
        return cls(notation, entry["marker"], entry["in_frames"])


def _in_dialect(own: Numbers, theirs: object, decimal: str) -> Numbers:
    thousands = own.decimal if own.thousands == decimal else own.thousands
    own = replace(own, decimal=decimal, thousands=thousands)
    if isinstance(theirs, Numbers):
        return replace(own, prefix=theirs.prefix, suffix=theirs.suffix, bare=theirs.bare)
    return own


def parse_text(cells: pd.Series) -> tuple[pd.Series, Spelling | None]:
    """A column of text as the commands would read it from a file, and how it was spelled.

    Any other column comes back as it is. So does text of digits alone, which its owner has kept
    from being numbers, as one does with postcodes.
    """
    if holds(cells) != "string":
        return cells, None
    codes, distinct = as_spellings(cells)
    plain = [cell.encode(errors="backslashreplace").decode() for cell in distinct]
    if (codes < 0).any():
        codes = np.where(codes < 0, len(plain), codes)
        plain.append("")
    texts = pa.DictionaryArray.from_arrays(codes.astype("int32"), pa.array(plain, pa.string()))
    name = str(cells.name)
    has_digits_alone = all(map(str.isdecimal, distinct))
    survey = Survey(Hint("text" if has_digits_alone else None), ReadOptions())
    survey.add(texts, np.arange(len(texts)))
    try:
        column = Inference({name: survey}, ReadOptions(), "the table", ",").column(name, name)
    except DripError as error:
        cause = str(error).split(". ")[0]
        raise DripError(
            f"{cause}. Convert the column first, with pd.to_numeric or pd.to_datetime, "
            'or with astype("category") if it holds codes.'
        ) from None
    parsed = column.in_zone(column.read(texts)).set_axis(cells.index).rename(cells.name)
    if isinstance(column.notation, Words):
        return cells.mask(parsed.isna()), Spelling(Words(), column.marker, in_frames=True)
    assert isinstance(column.notation, Notation)
    return parsed, Spelling(column.notation, column.marker, in_frames=True)
