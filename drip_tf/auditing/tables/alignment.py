"""Whether a release's rows are the raw rows, one for one. Rows that do not line up would look perfectly private."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from scipy.stats import binom
from sklearn.linear_model import Ridge

from drip_tf.auditing.tables.utility import comparable
from drip_tf.errors import DripError
from drip_tf.records.features import Features, pair_columns

_PROBES = 400  # rows whose closest raw row is looked for
_PAIRS = 10_000_000
_COLUMNS = 24
UNRELATED = (
    "The release looks unrelated to the raw rows. If they are other records, or in another order, the low leak "
    "means nothing: audit the raw rows that the release was made from, with --map if it was shuffled."
)

Column = tuple[
    np.ndarray, np.ndarray, bool
]  # raw values, released values, and whether they are amounts


def check_counts(raw: int, release: int) -> None:
    if raw != release:
        raise DripError(
            f"the raw data has {raw:,} rows and the release has {release:,}. "
            "An audit needs the rows that the release was made from, one for one."
        )


def check_alignment(
    raw: pd.DataFrame, release: pd.DataFrame, *, ignore: Iterable[Hashable] = ()
) -> str | None:
    """Refuse a release in another order. Return a warning if it looks unrelated to the raw rows."""
    check_counts(len(raw), len(release))
    ignore = set(ignore)
    shared = pair_columns(raw.columns, release.columns)
    columns = [
        comparable(raw[name], release[twin]) for name, twin in shared.items() if name not in ignore
    ]
    columns = [column for column in columns if len(pd.unique(column[0])) > 1]
    moved, related = _match(columns) if columns else (False, False)
    enough = len(columns) > 1 or len(shared) == release.shape[1]
    moved = moved or (not related and len(columns) > 1 and _singles_recur(columns))
    if (
        moved
        or _index_moved(raw.index, release.index)
        or (columns and enough and _permuted(columns))
    ):
        raise DripError(
            "the release holds the raw rows in another order, so an audit would find a leak that is far too low. "
            "Put both in the same order, or give the map of the shuffle with --map."
        )
    return None if related or _predictable(raw, release) else UNRELATED


def _index_moved(raw: pd.Index, release: pd.Index) -> bool:
    # A plain count from 0 is what any tool gives a new frame, whatever the raw index was.
    if (
        release.equals(raw)
        or release.equals(pd.RangeIndex(len(release)))
        or not (raw.is_unique and release.is_unique)
    ):
        return False
    return raw.nlevels == release.nlevels and bool(release.isin(raw).all())


def _permuted(columns: list[Column]) -> bool:
    before, after = (
        pd.util.hash_pandas_object(pd.DataFrame(dict(enumerate(side))), index=False).to_numpy()
        for side in list(zip(*columns, strict=True))[:2]
    )
    return not np.array_equal(before, after) and np.array_equal(np.sort(before), np.sort(after))


def _match(columns: list[Column]) -> tuple[bool, bool]:
    """Whether many released rows clearly come from another raw row, and whether rows resemble their own at all.

    "Clearly" is measured on the raw rows: how far does a row's closest neighbour stand out from its next closest?
    """
    rows, generator = len(columns[0][0]), np.random.default_rng(0)
    probes = generator.choice(
        rows, min(rows, int(np.clip(_PAIRS // rows, 100, _PROBES))), replace=False
    )
    columns = sorted(columns, key=lambda column: -len(pd.unique(column[0])))[:_COLUMNS]
    spans = [_spans(*column) for column in columns]
    usual, gap, better = np.zeros((3, len(probes)))
    for index, row in enumerate(probes):
        to_raw, to_release = (_closeness(spans, row, side) for side in (0, 1))
        to_raw[row] = -np.inf
        usual[index], gap[index] = (
            np.diff(np.partition(c, -2)[-2:])[0] for c in (to_raw, to_release)
        )
        better[index] = (
            np.mean(to_release > to_release[row]) + np.mean(to_release == to_release[row]) / 2
        )
    elsewhere = np.sum((gap > max(np.quantile(usual, 0.95), 1.0)) & (better > max(0.01, 2 / rows)))
    moved = elsewhere > binom.isf(1e-6, len(probes), 0.05)
    return bool(moved), bool(better.mean() < 0.5 - 3.5 / np.sqrt(12 * len(probes)))


def _singles_recur(columns: list[Column]) -> bool:
    """Whether combinations of values that one raw row alone has are in the release far more often than by chance.

    That shows where a release came from even if too much has changed to trace any one row. Other records would hit
    them twice as often as the raw rows have pairs (Good, 1953). Columns that were each shuffled apart hit them too.
    Which columns a sanitizer mostly keeps is unknown, so they are chosen greedily.
    """
    rows, generator = len(columns[0][0]), np.random.default_rng(0)
    left = [
        pd.factorize(
            np.concatenate([before, after, generator.permutation(after)]), use_na_sentinel=False
        )[0]
        for before, after, _ in sorted(columns, key=lambda column: -len(pd.unique(column[0])))[
            :_COLUMNS
        ]
    ]

    def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return pd.factorize(first * (3 * rows) + second)[0]

    def excess(key: np.ndarray) -> float:
        """In standard errors, over half as much again as chance."""
        counts = np.bincount(key[:rows], minlength=key.max() + 1)
        hits, apart = (
            np.count_nonzero(counts[np.unique(part)] == 1) for part in key[rows:].reshape(2, -1)
        )
        chance = max(2 * np.count_nonzero(counts == 2), apart)
        return (hits - 1.5 * chance) / np.sqrt(hits + 4 * chance + 10)

    key = np.zeros(3 * rows, dtype=np.int64)
    while left:
        scores = [excess(joined(key, codes)) for codes in left]
        if max(scores) > 5:
            return True
        key = joined(key, left.pop(int(np.argmax(scores))))
    return False


def _spans(before: np.ndarray, after: np.ndarray, ordered: bool) -> tuple[np.ndarray, bool]:
    """For raw and released values, (2, 2, rows): the shares of raw rows that lie under each, and not over it."""
    known = np.sort(before)
    spans = [
        [np.searchsorted(known, values, side) for side in ("left", "right")]
        for values in (before, after)
    ]
    return (np.array(spans) / len(known)).astype(np.float32), ordered


def _closeness(spans: list[tuple[np.ndarray, bool]], row: int, side: int) -> np.ndarray:
    """For each raw row, how surprising it would be to lie as close to this row by chance, summed over columns."""
    total = np.zeros(spans[0][0].shape[-1], dtype=np.float32)
    for span, ordered in spans:
        (starts, ends), (start, end) = span[0], span[side, :, row]
        if ordered:
            total -= np.log(np.maximum(ends, end) - np.minimum(starts, start))
        elif end > start:
            total -= (starts == start) * np.log(end - start)
    return total


def _predictable(raw: pd.DataFrame, release: pd.DataFrame) -> bool:
    """For a release with columns of its own, such as a projection: does half of the rows predict the other half?"""
    rows = np.random.default_rng(0).permutation(len(raw))[:4000]
    x, y = (
        Features(frame).transform(frame) for frame in (raw.iloc[rows, :64], release.iloc[rows, :64])
    )
    x, y, half = x - x.mean(axis=0), y - y.mean(axis=0), len(rows) // 2
    guess = (
        Ridge(alpha=10.0).fit(x[:half], y[:half]).predict(x[half:]).reshape(len(rows) - half, -1)
    )
    products = ((guess - guess.mean(axis=0)) * (y[half:] - y[half:].mean(axis=0))).sum(axis=1)
    return bool(products.mean() > 3.5 * products.std() / np.sqrt(len(products)) + 1e-9)
