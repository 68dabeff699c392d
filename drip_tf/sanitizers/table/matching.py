"""Find a model's columns among a table's, and put the release's in the table's order."""

from collections.abc import Hashable, Mapping

import pandas as pd

from drip_tf.errors import DripError
from drip_tf.names import column_listing, fold, listing, match_column
from drip_tf.sanitizers.table.inputs import check_unique_names
from drip_tf.sanitizers.table.schema import Schema


def match(schema: Schema, frame: pd.DataFrame) -> dict[Hashable, Hashable]:
    """The frame's own name for each of the model's columns that it has."""
    check_unique_names(frame)
    ours = {column.name for column in schema.columns}
    spare: dict[str, list[Hashable]] = {}
    for name in frame.columns:
        if name not in ours:
            spare.setdefault(fold(name), []).append(name)
    found = {}
    for column in schema.columns:
        if column.name in frame.columns:
            found[column.name] = column.name
        elif alike := spare.pop(fold(column.name), None):
            found[column.name] = match_column(column.name, alike)
    absent = [name for name in schema.named("sanitized", "kept") if name not in found]
    if absent:
        raise DripError(
            f"the data lacks columns that the model was fitted on: {listing(absent)}. It has "
            f"{column_listing(frame.columns)}. Add them, or fit again with --drop."
        )
    return found


def released_order(
    schema: Schema, frame: pd.DataFrame, found: Mapping[Hashable, Hashable]
) -> list[Hashable]:
    """The model's names of the released columns, in the frame's order.

    A filled column that the frame lacks follows the column that it followed in training.
    """
    ours = {theirs: name for name, theirs in found.items()}
    order = [ours[name] for name in frame.columns if name in ours]
    previous = None
    for column in schema.columns:
        if column.name not in found:
            if column.role != "filled":
                continue
            place = 0 if previous is None else order.index(previous) + 1
            order.insert(place, column.name)
        previous = column.name
    released = set(schema.named("sanitized", "kept", "filled"))
    return [name for name in order if name in released]
