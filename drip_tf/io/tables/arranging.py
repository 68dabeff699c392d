"""What goes where in a file that is written: its columns, and the headings around its header."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import pyarrow as pa

from drip_tf.data.notation.cells import GAPS, quoted
from drip_tf.data.notation.column import FileColumn, Notation
from drip_tf.data.notation.dates import Dates
from drip_tf.data.notation.numbers import Numbers
from drip_tf.data.notation.stored import Nested, Typed, stored_kind
from drip_tf.data.notation.words import Booleans, Words
from drip_tf.io.tables.dialect import Dialect
from drip_tf.io.tables.formats.sinks import Field
from drip_tf.io.tables.inference.rows import filled
from drip_tf.io.tables.inference.titles import mentions
from drip_tf.names import fold


def fields_for(types: Mapping[str, pa.DataType], dialect: Dialect) -> list[Field]:
    """A frame's columns in the frame's order, each in the file's notation if that can write it."""
    names = {at: column.name for at, column in enumerate(dialect.columns) if column.name}
    exact = {name: at for at, name in names.items()}
    folded = {fold(name): at for at, name in names.items()}
    marker = dialect.marker if dialect.marker in GAPS else ""
    fields = []
    for name, given in types.items():
        position = exact.get(name, folded.get(fold(name)))
        default = _default_notation(given, dialect.decimal)
        if position is None:
            column = FileColumn(name=name, header=name, notation=default, marker=marker)
        else:
            column = dialect.columns[position]
        notation = column.notation
        if isinstance(notation, Typed | Nested) or _family(notation) != _family(default):
            notation = default
        fields.append(Field(name, column, notation, position))
    return fields


def with_repeats(fields: list[Field], dialect: Dialect) -> list[Field]:
    """A column that the file had twice is written twice, with the same cells."""
    originals = {field.position: field for field in fields}
    fields = list(fields)
    for position, column in enumerate(dialect.columns):
        if column.repeats is not None and column.repeats in originals:
            original = originals[column.repeats]
            renamed = replace(original.column, header=column.header)
            earlier = [at for at, field in enumerate(fields) if _is_before(field, position)]
            fields.insert(earlier[-1] + 1, replace(original, column=renamed, position=position))
    return fields


def with_spacers(fields: list[Field], dialect: Dialect) -> list[Field]:
    """Between the empty columns that the file had at its sides."""
    columns = dialect.columns
    used = [at for at, column in enumerate(columns) if column.name or column.repeats is not None]
    if not used:
        return fields
    spacers = [Field(None, column, Words(), position) for position, column in enumerate(columns)]
    return [*spacers[: used[0]], *fields, *spacers[used[-1] + 1 :]]


class Headings:
    """The rows above and below the header, for a file with these fields.

    A row that may tell of the raw data gives way to a stand-in, so that the others stay in place.
    """

    def __init__(self, dialect: Dialect, fields: list[Field]) -> None:
        self._dialect = dialect
        self._fields = fields
        written = {field.position for field in fields}
        left_out = (column for at, column in enumerate(dialect.columns) if at not in written)
        self._withheld = [column.name for column in left_out if column.name is not None]
        self.notes: list[str] = []
        self.above = list(map(self._title, dialect.above))
        self.below = list(map(self._under_header, dialect.below))

    def reveal(self, texts: Iterable[str]) -> bool:
        texts = set(texts) - self._dialect.questions
        return not self._dialect.revealing.isdisjoint(texts) or mentions(texts, self._withheld)

    def _title(self, row: Sequence[str]) -> list[str]:
        padding = [""] * (len(self._fields) - 1)
        if len(row) == len(self._dialect.columns) and len(filled(row)) == 1:
            cells = [row[filled(row)[0]], *padding]
        else:
            cells = self._of_fields(row)
        return cells if self._may_copy(cells, row) else ["#"] + [""] * (len(cells) - 1)

    def _under_header(self, row: Sequence[str]) -> list[str]:
        cells = self._of_fields(row)
        return cells if self._may_copy(cells, row) else ["-" if cell else "" for cell in cells]

    def _of_fields(self, row: Sequence[str]) -> list[str]:
        """A row as wide as the table has a cell for each column, which goes with that column."""
        if len(row) != len(self._dialect.columns):
            return list(row)
        return ["" if field.position is None else row[field.position] for field in self._fields]

    def _may_copy(self, cells: list[str], row: Sequence[str]) -> bool:
        if self.reveal(cells):
            self.notes.append(
                f"The heading {_shown(row)} may tell of the raw data, and is left out."
            )
            return False
        if filled(cells):
            self.notes.append(f"The heading {_shown(cells)} is copied as it is.")
        return True


def _shown(row: Sequence[str]) -> str:
    return quoted(" ".join(row[position] for position in filled(row)))


def _is_before(field: Field, position: int) -> bool:
    return field.position is not None and field.position < position


def _default_notation(given: pa.DataType, decimal: str) -> Notation:
    kind = stored_kind(given)
    if kind in ("whole", "number"):
        return Numbers(decimal=decimal, whole=kind == "whole")
    if kind == "date":
        return Dates(time=None)
    return Booleans() if kind == "boolean" else Words()


def _family(notation: Notation) -> str:
    return "number" if notation.kind == "whole" else notation.kind
