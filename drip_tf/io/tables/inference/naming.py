"""The names of a file's columns: numbered where it has no header, and repeated where it repeats."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from drip_tf.data.notation.cells import Cells, clean, decoded, encoded
from drip_tf.data.notation.options import Expected
from drip_tf.errors import DripError
from drip_tf.names import listing


def numbered(width: int, expected: Expected, source: object) -> list[str]:
    """1, 2, ... If the file lacks columns of the full table, the others keep their numbers."""
    numbers = [str(number) for number in range(1, width + 1)]
    full = list(expected.hints)
    if not expected.withheld or not all(map(str.isdecimal, full)) or width >= len(full):
        return numbers
    remaining = sorted(set(full) - set(expected.withheld), key=int)
    if width == len(remaining):
        return remaining
    if remaining == numbers[: len(remaining)]:  # whatever it lacks comes after those that matter
        return numbers[: len(remaining)] + _unknown(len(remaining), width)
    if any(hint.binding for hint in expected.hints.values()):
        raise DripError(
            f"{source} has {width} columns and no header to tell them by. Give all {len(full)} "
            f"that the model was fitted on, or just columns {listing(remaining)}."
        )
    return _unknown(0, width)


def _unknown(start: int, end: int) -> list[str]:
    """Names that pair with no column of the full table."""
    return [f"column {position + 1}" for position in range(start, end)]


def find_repeats(names: Sequence[str]) -> dict[int, int]:
    """For each column with the name of an earlier one, that one's position."""
    first: dict[str, int] = {}
    for position, name in enumerate(names):
        first.setdefault(name, position)
    return {position: first[name] for position, name in enumerate(names) if first[name] < position}


def check_repeats(chunks: Iterable[Cells], names: Sequence[str], source: object) -> Iterator[Cells]:
    """Pass the chunks on, and at their end refuse all columns of one name that differed."""
    repeats = find_repeats(names)
    differing: set[int] = set()
    for cells in chunks:
        for position, original in repeats.items():
            if not _same(cells[position], cells[original]):
                differing.add(original)
        yield cells
    if differing:
        repeated = [names[position] for position in sorted(differing)]
        counts = [f'{names.count(name)} columns named "{name}"' for name in repeated]
        raise DripError(
            f"{source} has {listing(counts)}, with different cells. Rename them, or remove all "
            "but one. If that row is not the header, give --header-row or --no-header."
        )


def _same(first: pa.Array, second: pa.Array) -> bool:
    return first.equals(second) or _texts(first).equals(_texts(second))


def _texts(cells: pa.Array) -> pa.Array:
    return clean(decoded(encoded(cells)))
