"""The types of a column, one file each. They are the only code that knows pandas' types.

To add one, subclass `ColumnType` in a new file, and list it in `TYPES`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from drip_tf.data.columns.base import ColumnType
from drip_tf.data.columns.category import Boolean, Bytes, Category
from drip_tf.data.columns.coded_number import CodedNumber
from drip_tf.data.columns.date import CompactDate, Date
from drip_tf.data.columns.elapsed import Elapsed
from drip_tf.data.columns.large_number import LargeCodes, LargeNumber
from drip_tf.data.columns.number import Number
from drip_tf.data.columns.tick_boxes import TickBoxes
from drip_tf.data.columns.times import Duration, TimeOfDay

# The first that takes a column is its type.
TYPES: tuple[type[ColumnType], ...] = (
    Boolean,
    Bytes,
    Date,
    Duration,
    TimeOfDay,
    Elapsed,
    LargeCodes,
    LargeNumber,
    CompactDate,
    Number,
    CodedNumber,
    TickBoxes,
    Category,
)


def type_of(cells: pd.Series, people: np.ndarray | None = None) -> ColumnType | None:
    """The type of a column, or None for free text. `people` numbers each row's person."""
    for candidate in TYPES:
        if (learned := candidate.learn(cells, people)) is not None:
            return learned
    return None


def type_from_manifest(entry: Mapping[str, Any]) -> ColumnType:
    """The inverse of `ColumnType.to_manifest`."""
    by_name = {candidate.name: candidate for candidate in TYPES}
    return by_name[entry["name"]].from_manifest(entry)
