"""A table as attackers read it. Whatever a reader of the table could use should be in here."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from drip_tf.auditing.features.amounts import Amounts
from drip_tf.auditing.features.details import Detail, Details
from drip_tf.auditing.features.encoders import Scale
from drip_tf.auditing.features.plain import Features, columns_or_gaps
from drip_tf.auditing.features.relations import Relation, relations
from drip_tf.auditing.features.screening import Screen, quantile_bins
from drip_tf.auditing.features.unpacking import WORDS, Unpack, unpacker
from drip_tf.data.columns.cells import as_numbers, kind_of
from drip_tf.data.labels import Label
from drip_tf.names import fold

_MOST_DETAILS = 16  # of a column
_DEPTH = 3  # of lists within records within records
_RELATION_BINS = (2, 6)
_SIZE_BINS = 8  # a leading digit that tells no more than these is no detail
_KNOTS = 2000
_CROWD_WIDTH = 0.05  # in standard deviations
_CROWD_SHARE = 0.2  # of the distinct values; a normal distribution has 0.02 there


class AttackFeatures:
    """`Features`, and what those would miss.

    Lists and records are taken apart. A number whose extremes squeeze the rest together gets its
    rank. Last digits, other `Details` and `relations` between columns are added where they go with
    one of `secrets` by far more than luck. So choosing them on all rows makes no leak of nothing.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        secrets: Sequence[Label] = (),
        people: np.ndarray | None = None,
    ) -> None:
        self._names = sorted(frame.columns, key=fold)
        self._unpackers: dict[Hashable, tuple[Unpack | None, bool]] = {}
        self._source: dict[Hashable, Hashable] = {}  # the column that each part came from
        parts = self._parts(frame)
        self._plain = Features(parts)
        ranks = {name: _rank_knots(parts[name]) for name in parts.columns}
        self._ranks = {name: found for name, found in ranks.items() if found is not None}
        self._details: dict[Hashable, tuple[Details, list[Detail]]] = {}
        self._relations: dict[Relation, np.ndarray] = {}
        screen = Screen(secrets, people, parts.shape[1]) if secrets else None
        self._amounts = Amounts(parts, screen)
        if screen is not None:
            self._details = _telling_details(parts.iloc[screen.rows], screen)
            self._relations = _telling_relations(parts.iloc[screen.rows], screen)
        columns = dict(parts.items())
        self._fine = [relation for relation in self._relations if relation.is_fine(columns)]
        self._parts_seen = list(parts.columns)
        self._repeats = {name: _share_repeated(parts[name]) for name in self._plain.keys()}  # noqa: SIM118

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        parts = self._parts(frame)
        columns = columns_or_gaps(self._parts_seen, parts)
        extra = []
        for name, (kind, knots) in self._ranks.items():
            extra.append(_ranks(as_numbers(columns[name], kind), knots))
        for relation, knots in self._relations.items():
            extra.append(_ranks(relation(columns), knots))
        for name, (details, chosen) in self._details.items():
            extra += details.indicators(columns[name], chosen)
        extra += self._amounts.transform(columns)
        plain = self._plain.transform(parts)
        return np.hstack([plain, np.array(extra, dtype=np.float32).T]) if extra else plain

    def keys(self) -> dict[int, float]:
        """The features that name a column's many values, and the share of rows that repeat one."""
        features = self._plain.keys()
        for index, name in enumerate(self._ranks):
            if name in features:
                features[name] = self._plain.width + index
        return {feature: self._repeats[name] for name, feature in features.items()}

    def categories(self) -> list[range]:
        return self._plain.categories()

    @property
    def telling(self) -> set[Hashable]:
        """The columns that show more than their size or their category."""
        taken_apart = {source for part, source in self._source.items() if part != source}
        return taken_apart | {self._source[part] for part in self._details}

    @property
    def telling_together(self) -> set[Hashable]:
        """The columns whose exact values tell when they are set against each other."""
        return {self._source[part] for relation in self._fine for part in relation.columns}

    def _parts(self, frame: pd.DataFrame) -> pd.DataFrame:
        parts: dict[Hashable, pd.Series] = {}
        for name, column in columns_or_gaps(self._names, frame).items():
            found = self._unpacked(name, column.reset_index(drop=True), _DEPTH)
            self._source |= dict.fromkeys(found, name)
            parts |= found
        return pd.DataFrame(parts, index=pd.RangeIndex(len(frame)))

    def _unpacked(self, name: Hashable, column: pd.Series, depth: int) -> dict[Hashable, pd.Series]:
        if name not in self._unpackers:
            self._unpackers[name] = unpacker(column) if depth else (None, True)
        unpack, whole = self._unpackers[name]
        parts = {name: column} if whole else {}
        if unpack is not None:
            for key, part in unpack(column).items():
                parts |= self._unpacked(f"{name}\0{key}", part, 0 if key == WORDS else depth - 1)
        return parts


def _share_repeated(column: pd.Series) -> float:
    return float(column.dropna().astype(str).duplicated().sum() / len(column))


def _ranks(numbers: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """Spread evenly, with variance 1."""
    return np.nan_to_num(np.interp(numbers, knots, np.linspace(-(3**0.5), 3**0.5, len(knots))))


def _knots(distinct: np.ndarray) -> np.ndarray:
    places = np.linspace(0, len(distinct) - 1, min(len(distinct), _KNOTS))
    return distinct[places.round().astype(int)]


def _rank_knots(column: pd.Series) -> tuple[str, np.ndarray] | None:
    """A column's kind and quantiles, if a fill value or a heavy tail squeezes its other values."""
    kind = kind_of(column)
    if kind == "text":
        return None
    numbers = as_numbers(column, kind)
    distinct = np.unique(numbers[np.isfinite(numbers)])
    if len(distinct) < 3:
        return None
    scaled = Scale(numbers)(distinct)[0]
    crowd = np.searchsorted(scaled, scaled + _CROWD_WIDTH) - np.arange(len(scaled))
    if crowd.max() < max(_CROWD_SHARE * len(distinct), 2):
        return None
    return kind, _knots(distinct)


def _telling_details(
    parts: pd.DataFrame, screen: Screen
) -> dict[Hashable, tuple[Details, list[Detail]]]:
    chosen = {}
    for name, column in parts.items():
        details = Details(column)
        if not details.readings:
            continue
        candidates, features = details.all_indicators(column)
        size = None
        if details.kind != "text":
            size = quantile_bins(as_numbers(column, details.kind), _SIZE_BINS)
        evidence = screen.evidence(features, size)
        clearest = np.argsort(-evidence, kind="stable")[:_MOST_DETAILS]
        if evidence.any():
            chosen[name] = details, [candidates[index] for index in clearest if evidence[index]]
    return chosen


def _telling_relations(parts: pd.DataFrame, screen: Screen) -> dict[Relation, np.ndarray]:
    """With the knots of their ranks. One counts only if it tells more than its columns do."""
    columns = dict(parts.items())

    def evidence(numbers: np.ndarray) -> float:
        return screen.clearest([quantile_bins(numbers, count) for count in _RELATION_BINS]).max()

    chosen = {}
    for relation in relations(parts):
        values = relation(columns)
        found = evidence(values)
        alone = (as_numbers(columns[name], kind) for name, kind, _ in relation.weights)
        if found and found > max(map(evidence, alone)) and not np.isnan(values).all():
            chosen[relation] = _knots(np.unique(values[~np.isnan(values)]))
    return chosen
