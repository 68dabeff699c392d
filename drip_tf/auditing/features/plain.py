"""Any table as numbers for a model to learn from."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from drip_tf.auditing.features.encoders import NumberEncoder, TextEncoder
from drip_tf.data.columns.cells import as_spellings, kind_of
from drip_tf.names import fold, pair_columns

_LEVELS = (100, 50, 25, 12, 6, 3)  # categories of a column that get an indicator, as memory allows
_MOST_VALUES = 10**8  # rows × features


class Features:
    """Learns scales and categories from `frame`, and turns any frame into float32 of unit scale.

    Headers and categories match through `fold`. A column that a frame lacks counts as empty.
    `spans` says which features each column became.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        self._encoders: dict[Hashable, NumberEncoder | TextEncoder] = {}
        self.spans: dict[Hashable, range] = {}
        self.width = 0
        kinds = {name: kind_of(column) for name, column in frame.items()}
        levels = _affordable_levels(frame, [name for name in kinds if kinds[name] == "text"])
        # Attackers' luck depends on the order of features, and a file's column order should not.
        for name in sorted(kinds, key=fold):
            column = frame[name]
            if kinds[name] == "text":
                self._encoders[name] = TextEncoder(column, levels)
            else:
                self._encoders[name] = NumberEncoder(column, kinds[name])
            count = len(self._encoders[name](column.iloc[:1]))
            self.spans[name] = range(self.width, self.width + count)
            self.width += count

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        # Estimators refuse an array without columns, and a release may well have nothing in it.
        features = np.zeros((len(frame), max(self.width, 1)), dtype=np.float32)
        for name, column in columns_or_gaps(self._encoders, frame).items():
            if span := self.spans[name]:
                encoded = np.array(self._encoders[name](column), dtype=np.float32)
                features[:, span.start : span.stop] = encoded.T
        return features

    def keys(self) -> dict[Hashable, int]:
        """For each column with too many values to learn one by one, the feature that names them."""
        return {
            name: self.spans[name].start
            for name, encoder in self._encoders.items()
            if encoder.many_values
        }

    def categories(self) -> list[range]:
        """The runs of features that are indicators of one column's categories."""
        return [
            encoder.indicators(self.spans[name])
            for name, encoder in self._encoders.items()
            if isinstance(encoder, TextEncoder)
        ]


def _affordable_levels(frame: pd.DataFrame, texts: list[Hashable]) -> int:
    distinct = np.array([len(as_spellings(frame[name])[1]) for name in texts])
    for levels in _LEVELS:
        # A column with more categories gets three words for each indicator too.
        width = np.where(distinct > levels, 4 * levels, distinct).sum()
        if width * len(frame) <= _MOST_VALUES:
            return levels
    return _LEVELS[-1]


def columns_or_gaps(names: Iterable[Hashable], frame: pd.DataFrame) -> dict[Hashable, pd.Series]:
    """The frame's column for each name, or an empty one where it has none."""
    names = list(names)
    found = pair_columns(names, frame.columns)
    gaps = pd.Series(np.full(len(frame), np.nan))
    return {name: frame[found[name]] if name in found else gaps for name in names}
