"""A release has the input's index, unless that would pass on what the release hides."""

from collections.abc import Hashable, Sequence

import pandas as pd

from drip_tf.names import fold


def safe_index(
    frame: pd.DataFrame, hidden: Sequence[Hashable], offset: int
) -> tuple[pd.Index, list[str]]:
    """The index without the levels that hold a `hidden` column, and the names of those columns."""
    index = frame.index
    if isinstance(index, pd.RangeIndex) and index.name is None:
        return index, []
    names = {fold(name) for name in hidden}
    columns = [name for name in frame.columns if fold(name) in names]
    held = {}
    for position in range(index.nlevels):
        level = index.get_level_values(position)
        if level.name is not None and fold(level.name) in names:
            held[position] = str(level.name)
        elif copied := [name for name in columns if _is_copy(level, frame[name])]:
            held[position] = str(copied[0])
    if len(held) == index.nlevels:
        return pd.RangeIndex(offset, offset + len(frame)), list(held.values())
    return index.droplevel(list(held)), list(held.values())


def _is_copy(level: pd.Index, cells: pd.Series) -> bool:
    # The numbers of a few rows can equal a column by chance.
    row_numbers = pd.api.types.is_integer_dtype(level) and level.is_unique
    return not row_numbers and len(level) > 0 and level.equals(pd.Index(cells))
