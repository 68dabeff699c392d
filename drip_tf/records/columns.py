"""Finding one table's columns in another."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from drip_tf.names import fold, match_column


def pair_columns(
    names: Iterable[Hashable], columns: Iterable[Hashable]
) -> dict[Hashable, Hashable]:
    """`match_column` for many names, in linear time. Names without a match are left out."""
    alike: dict[str, list[Hashable]] = {}
    for column in columns:
        alike.setdefault(fold(column), []).append(column)
    found = {name: match_column(name, alike.get(fold(name), ())) for name in names}
    return {name: column for name, column in found.items() if column is not None}


def columns_or_gaps(names: Iterable[Hashable], frame: pd.DataFrame) -> dict[Hashable, pd.Series]:
    """The frame's column for each name, or an empty one where it has none."""
    names = list(names)
    found = pair_columns(names, frame.columns)
    gaps = pd.Series(np.full(len(frame), np.nan))
    return {name: frame[found[name]] if name in found else gaps for name in names}
