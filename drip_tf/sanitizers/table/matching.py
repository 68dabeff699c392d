"""Find a model's columns among a table's, and put the release's in the table's order."""

from collections.abc import Collection, Hashable, Mapping

from drip_tf.errors import DripError
from drip_tf.names import column_listing, fold, listing, match_column
from drip_tf.sanitizers.table.schema import Schema
from drip_tf.sanitizers.table.tally import Tally


def match(schema: Schema, theirs: Collection[Hashable]) -> dict[Hashable, Hashable]:
    """For each of the model's columns that a table has, its name among `theirs`."""
    ours = {column.name for column in schema.columns}
    spare: dict[str, list[Hashable]] = {}
    for name in theirs:
        if name not in ours:
            spare.setdefault(fold(name), []).append(name)
    found = {}
    for column in schema.columns:
        if column.name in theirs:
            found[column.name] = column.name
        elif alike := spare.pop(fold(column.name), None):
            found[column.name] = match_column(column.name, alike)
    absent = [name for name in schema.named("sanitized", "kept") if name not in found]
    if absent:
        raise DripError(
            f"the data lacks columns that the model was fitted on: {listing(absent)}. It has "
            f"{column_listing(theirs)}. Add them, or fit again with --drop."
        )
    return found


def left_out(
    schema: Schema, theirs: Collection[Hashable], found: Mapping[Hashable, Hashable]
) -> Tally:
    """The table's columns that the user may not expect to lose."""
    matched = set(found.values())
    unknown = [name for name in theirs if name not in matched]
    identifiers = [found[name] for name in schema.named("identifier") if name in found]
    return Tally(unknown=tuple(map(str, unknown)), identifiers=tuple(map(str, identifiers)))


def released_order(
    schema: Schema, theirs: Collection[Hashable], found: Mapping[Hashable, Hashable]
) -> list[Hashable]:
    """The model's names of the released columns, in the table's order.

    A filled column that the table lacks follows the column that it followed in training.
    """
    ours = {spelling: name for name, spelling in found.items()}
    order = [ours[name] for name in theirs if name in ours]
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
