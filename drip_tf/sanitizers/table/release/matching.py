"""Find a model's columns among a table's, and put the release's in the table's order."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Self

from drip_tf.data.identifiers import names_a_person
from drip_tf.errors import DripError
from drip_tf.names import column_listing, find_column, fold, listing, match_column, option
from drip_tf.sanitizers.table.levels.schema import Schema


@dataclass(frozen=True, repr=False)
class NoiseSource:
    """Where a release's noise comes from. Give a `key` or a `seed`: both are secret."""

    key: bytes | None = None
    seed: int | None = None
    groups: Hashable | None = None  # the column of people, if the caller names one
    pseudonym_key: bytes | None = None  # with which to write a stand-in for each person

    def without_secrets(self) -> "NoiseSource":
        """One that gives the same `ColumnMatch`, and that a cache may hold."""
        key, pseudonym_key = (own and b"-" for own in (self.key, self.pseudonym_key))
        return NoiseSource(key, None, self.groups, pseudonym_key)


@dataclass(frozen=True)
class ColumnMatch:
    """All that follows from a table's column names, or from a record's keys."""

    found: dict[Hashable, Hashable]  # the table's name for each of the model's columns that it has
    released: list[tuple[Hashable, Hashable]]  # the model's name and the table's, in order
    person: Hashable | None  # the table's column that names each row's person
    follows_person: bool  # whether the noise does. Under a seed it mostly follows position.
    notices: tuple[str, ...]

    @classmethod
    def of(cls, schema: Schema, theirs: tuple[Hashable, ...], source: NoiseSource) -> Self:
        if len(set(theirs)) < len(theirs):
            repeated = {name for name in theirs if theirs.count(name) > 1}
            raise DripError(f"two columns are named {column_listing(repeated)}. Rename one.")
        found = match(schema, theirs)
        person = _person(schema, theirs, source)
        follows = source.key is not None or schema.grouped or source.groups is not None

        matched = {*found.values(), person}
        unknown = [name for name in theirs if name not in matched]
        identifiers = [found[name] for name in schema.named("identifier") if name in found]
        keep = f"To release one as it is, fit again with {option('keep')}."
        notices = []
        if unknown:
            notices.append(
                f"left out columns that the model has never seen: {listing(unknown)}. {keep}"
            )
        if identifiers := [name for name in identifiers if name != person]:
            notices.append(f"left out identifiers and free text: {listing(identifiers)}. {keep}")
        if person is not None and follows and (source.groups, schema.person) == (None, None):
            notices.append(f'"{person}" is taken to name each row\'s person, so noise follows it.')
        if person is None and schema.person is not None and follows:
            notices.append(
                f'the rows lack "{schema.person}", so their noise cannot follow each person. '
                "Add that column, or a record that has changed gets a wholly new release."
            )
        stand_in = None if source.pseudonym_key is None else person
        released = _released(schema, theirs, found, stand_in)
        return cls(found, released, person, follows, tuple(notices))


def match(schema: Schema, theirs: Collection[Hashable]) -> dict[Hashable, Hashable]:
    """For each of the model's columns that a table has, its name among `theirs`."""
    present = set(theirs)
    spare: dict[str, list[Hashable]] = {}
    for name in theirs:
        if name not in schema.by_name:
            spare.setdefault(fold(name), []).append(name)
    found = {}
    for column in schema.columns:
        if column.name in present:
            found[column.name] = column.name
        elif alike := spare.pop(fold(column.name), None):
            found[column.name] = match_column(column.name, alike)
    absent = [name for name in schema.named("sanitized", "kept") if name not in found]
    if absent:
        raise DripError(
            f"the data lacks columns that the model was fitted on: {listing(absent)}. It has "
            f"{column_listing(theirs)}. Add them, or fit again with {option('drop')}."
        )
    return found


def _person(schema: Schema, theirs: tuple[Hashable, ...], source: NoiseSource) -> Hashable | None:
    if source.groups is not None:
        person = find_column(source.groups, theirs)
    elif schema.person is not None:
        person = match_column(schema.person, theirs)
    else:
        # The training table had no identifier, and this one may.
        new = (name for name in theirs if match_column(name, schema.by_name) is None)
        person = next(filter(names_a_person, new), None)
    if person is not None:
        if match_column(person, [*schema.private, *schema.named("public")]) is not None:
            raise DripError(
                f'"{person}" is private or public, so it cannot name the people: noise that '
                f"follows it would give it away. Give {option('groups')} the column that "
                "identifies each person."
            )
    elif source.pseudonym_key is not None:
        raise DripError(
            f"a pseudonym stands for a person, and no column names them. Give {option('groups')}."
        )
    elif source.key is not None and schema.rows_each > 1:
        raise DripError(
            f'the data lacks "{schema.person}". People had several rows in training, and these '
            "leak more than the model's audit says unless they share their noise. Add that "
            f"column, or name another with {option('groups')}."
        )
    return person


def _released(
    schema: Schema,
    theirs: Collection[Hashable],
    found: Mapping[Hashable, Hashable],
    stand_in: Hashable | None,
) -> list[tuple[Hashable, Hashable]]:
    """A filled column that the table lacks follows the column that it followed in training."""
    ours = {spelling: name for name, spelling in found.items()}
    order = [(ours.get(name, name), name) for name in theirs if name in ours or name == stand_in]
    previous = None
    for column in schema.columns:
        if column.name not in found:
            if column.role != "filled":
                continue
            place = 0 if previous is None else order.index(previous) + 1
            order.insert(place, (column.name, column.name))
        previous = (column.name, found.get(column.name, column.name))
    released = set(schema.named("sanitized", "kept", "filled"))
    return [pair for pair in order if pair[0] in released or pair[1] == stand_in]
