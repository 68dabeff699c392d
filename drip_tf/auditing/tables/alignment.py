"""Whether a release's rows are the raw rows, one for one.

Rows that do not line up would look perfectly private, so an audit refuses them.
"""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge

from drip_tf.auditing.features.plain import Features
from drip_tf.auditing.probes import STANDARD_ERRORS, put_in_order
from drip_tf.auditing.tables.changes import comparable
from drip_tf.auditing.tables.tracing import ColumnPair, singles_recur, trace_rows
from drip_tf.errors import DripError
from drip_tf.names import pair_columns

UNRELATED = (
    "The release looks unrelated to the raw rows. If they are other records, or in another order, "
    "the low leak means nothing: audit the raw rows that the release was made from, "
    "in its order."
)

# The regression only has to show that there is a relation, which a corner of the table does.
_REGRESSION_ROWS = 4000
_REGRESSION_COLUMNS = 64
_RIDGE_PENALTY = 10.0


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
    if _index_moved(raw.index, release.index):
        raise _another_order()

    shared = pair_columns(raw.columns, release.columns)
    columns = _varying_columns(raw, release, shared, set(ignore))
    if columns:
        # One column in another order shows nothing if there are others: it may have been shuffled
        # to sanitize it.
        speaks_for_rows = len(columns) > 1 or len(shared) == release.shape[1]
        if speaks_for_rows and _permuted(columns):
            raise _another_order()
        trace = trace_rows(columns)
        if trace.moved:
            raise _another_order()
        if trace.related:
            return None
        if len(columns) > 1 and singles_recur(columns):
            raise _another_order()
    return None if _predictable(raw, release) else UNRELATED


def _another_order() -> DripError:
    return DripError(
        "the release holds the raw rows in another order, so an audit would find a leak that is "
        f"far too low. {put_in_order()}"
    )


def _varying_columns(
    raw: pd.DataFrame,
    release: pd.DataFrame,
    shared: dict[Hashable, Hashable],
    ignore: set[Hashable],
) -> list[ColumnPair]:
    columns = []
    for name, released_name in shared.items():
        if name not in ignore:
            columns.append(ColumnPair(*comparable(raw[name], release[released_name])))
    return [column for column in columns if column.distinct_values() > 1]


def _index_moved(raw: pd.Index, release: pd.Index) -> bool:
    # A plain count from 0 is what any tool gives a new frame, whatever the raw index was.
    is_fresh = release.equals(pd.RangeIndex(len(release)))
    if is_fresh or release.equals(raw):
        return False
    if not (raw.is_unique and release.is_unique) or raw.nlevels != release.nlevels:
        return False
    return bool(release.isin(raw).all())


def _permuted(columns: list[ColumnPair]) -> bool:
    """Whether the release holds exactly the raw rows, in another order."""
    raw_hashes = _row_hashes([column.raw for column in columns])
    released_hashes = _row_hashes([column.released for column in columns])
    same_rows = np.array_equal(np.sort(raw_hashes), np.sort(released_hashes))
    return same_rows and not np.array_equal(raw_hashes, released_hashes)


def _row_hashes(columns: list[np.ndarray]) -> np.ndarray:
    table = pd.DataFrame(dict(enumerate(columns)))
    return pd.util.hash_pandas_object(table, index=False).to_numpy()


def _predictable(raw: pd.DataFrame, release: pd.DataFrame) -> bool:
    """Whether a regression of released on raw rows, fitted on half of them, predicts the others.

    This recognises a release with columns of its own, such as a projection.
    """
    rows = np.random.default_rng(0).permutation(len(raw))[:_REGRESSION_ROWS]
    inputs = _centred_features(raw.iloc[rows, :_REGRESSION_COLUMNS])
    outputs = _centred_features(release.iloc[rows, :_REGRESSION_COLUMNS])
    half = len(rows) // 2
    regression = Ridge(alpha=_RIDGE_PENALTY).fit(inputs[:half], outputs[:half])
    actual = outputs[half:]
    predicted = regression.predict(inputs[half:]).reshape(actual.shape)

    agreement = (_centred(predicted) * _centred(actual)).sum(axis=1)
    threshold = STANDARD_ERRORS * agreement.std() / np.sqrt(len(agreement))
    # A constant release agrees by rounding errors alone.
    return bool(agreement.mean() > threshold + 1e-9)


def _centred_features(frame: pd.DataFrame) -> np.ndarray:
    return _centred(Features(frame).transform(frame))


def _centred(values: np.ndarray) -> np.ndarray:
    return values - values.mean(axis=0)
