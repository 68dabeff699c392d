"""How much the rows must show before a rule is learned, and how much work learning may take."""

import itertools
from collections.abc import Iterator

# People. A value that fewer have could single one of them out, so it is never stored.
RAREST_VALUE = 5

# A rule is learned only if this many rows would break it were its columns independent. That none
# does then has a chance of e^−20, or 2 in a billion, which stays small over millions of tries.
LEAST_EXPECTED = 20

_MOST_PAIRS = 20_000  # all pairs of 200 columns
_MOST_PAIRED_CELLS = 2 * 10**9  # pairs × rows: several seconds of counting


def column_pairs(columns: int, rows: int) -> Iterator[tuple[int, int]]:
    """The positions to compare: all pairs, or in a very large table each column and those near it.

    Columns that belong together nearly always stand together.
    """
    budget = min(_MOST_PAIRS, _MOST_PAIRED_CELLS // max(rows, 1))
    if columns * (columns - 1) // 2 <= budget:
        yield from itertools.combinations(range(columns), 2)
        return
    reach = max(budget // columns, 1)
    for first in range(columns):
        for second in range(first + 1, min(first + 1 + reach, columns)):
            yield first, second
