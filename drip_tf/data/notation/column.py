"""A column as a file has it: its header, its notation and its words for a gap."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from drip_tf.data.notation.cells import clean, encoded, strings
from drip_tf.data.notation.dates import Dates, SerialDates
from drip_tf.data.notation.numbers import Numbers
from drip_tf.data.notation.stored import Nested, Typed
from drip_tf.data.notation.words import Booleans, Words

Notation = Numbers | Dates | SerialDates | Booleans | Words

_PANDAS_TYPES = {
    pa.int64(): pd.Int64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
    pa.string(): pd.StringDtype(na_value=np.nan),
}


@dataclass(frozen=True, kw_only=True)
class FileColumn:
    """A column of a file. A spacer, with neither a header nor cells, and a repeat have no name."""

    name: str | None
    header: str
    notation: Notation | Typed | Nested
    gaps: frozenset[str] = frozenset()  # the cells that mean "missing"
    marker: str = ""  # the one of them that is written
    repeats: int | None = None  # the position of the earlier column that this one is a copy of
    levels: tuple[str, ...] = ()  # the categories of an ordered type that a release may list

    def read(self, cells: pa.Array, *, categorical: bool = False) -> pd.Series:
        """Each distinct cell is parsed once. With `categorical`, each text is also held once."""
        if isinstance(self.notation, Nested):
            return pd.Series(self.notation.parse(cells), dtype=object)
        if isinstance(self.notation, Typed):
            values = self.notation.parse(cells)
            if self.gaps:
                values = pc.if_else(self._is_gap(values.cast(pa.string())), None, values)
            return values.to_pandas(types_mapper=_PANDAS_TYPES.get)
        cells = encoded(cells)
        texts = clean(cells.dictionary)
        values = self.notation.parse(pc.if_else(self._is_gap(texts), None, texts))
        distinct = values.to_pandas(types_mapper=_PANDAS_TYPES.get).array
        if categorical:
            distinct = pd.Categorical(distinct)
        return pd.Series(distinct.take(cells.indices.to_numpy()), copy=False)

    def _is_gap(self, texts: pa.Array) -> pa.Array:
        return pc.is_in(texts, strings(self.gaps))
