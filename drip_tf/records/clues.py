"""A table as attackers read it. Whatever a reader of the table could use should be in here."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.stats import norm

from drip_tf.names import fold
from drip_tf.records.cells import as_numbers, kind_of
from drip_tf.records.columns import columns_or_gaps
from drip_tf.records.details import Details
from drip_tf.records.encoders import Scale
from drip_tf.records.features import Features
from drip_tf.records.people import number_people, sample_people
from drip_tf.records.secrets import Secret
from drip_tf.records.unpacking import Unpack, unpacker

_SCREENED_ROWS = 20_000
_SCREENED_CELLS = 1_000_000  # a wider table is screened on fewer rows
_FEWEST_SCREENED = 1000
_SCREENED_CLASSES = 30  # of a secret, the commonest
_FALSE_DETAILS = 0.005  # the chance that any detail is kept by luck alone
_TESTS_A_COLUMN = 500  # about as many classes as a column's readings have together
_FEWEST_WITH_DETAIL = 10  # people
_MOST_DETAILS = 16  # of a column
_DEPTH = 3  # of lists within records within records
_KNOTS = 2000
_CROWD_WIDTH = 0.05  # in standard deviations
_CROWD_SHARE = 0.2  # of the distinct values; a normal distribution has 0.02 there


@dataclass(frozen=True)
class Detail:
    """The cells that one way of reading puts into one class."""

    reading: str
    value: object


class Clues:
    """`Features`, and what those would miss.

    Lists and records are taken apart. A number whose extremes squeeze the rest together gets its
    rank. Last digits and other `Details` are added where they go with one of `secrets` by far more
    than luck, so that choosing them on all the rows makes no leak out of nothing.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        secrets: Sequence[Secret] = (),
        people: np.ndarray | None = None,
    ) -> None:
        self._names = sorted(frame.columns, key=fold)
        self._unpackers: dict[Hashable, tuple[Unpack | None, bool]] = {}
        self._source: dict[Hashable, Hashable] = {}  # the column that each part came from
        parts = self._parts(frame)
        self._plain = Features(parts)
        ranks = {name: _rank_knots(parts[name]) for name in parts.columns}
        self._ranks = {name: found for name, found in ranks.items() if found is not None}
        self._details = _screen(parts, secrets, people) if secrets else {}
        self._parts_seen = list(parts.columns)
        self._repeats = {name: _share_repeated(parts[name]) for name in self._plain.keys()}  # noqa: SIM118

    def transform(self, frame: pd.DataFrame) -> np.ndarray:
        parts = self._parts(frame)
        columns = columns_or_gaps(self._parts_seen, parts)
        extra = []
        for name, (kind, knots) in self._ranks.items():
            ranks = np.interp(as_numbers(columns[name], kind), knots, _unit_line(len(knots)))
            extra.append(np.nan_to_num(ranks))
        for name, (details, chosen) in self._details.items():
            codes, values = details.prepare(columns[name])
            for detail in chosen:
                extra.append((details.readings[detail.reading](values) == detail.value)[codes])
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
                parts |= self._unpacked(f"{name}\0{key}", part, depth - 1)
        return parts


def _share_repeated(column: pd.Series) -> float:
    return float(column.dropna().astype(str).duplicated().sum() / len(column))


def _unit_line(count: int) -> np.ndarray:
    """Evenly spread values of variance 1."""
    return np.linspace(-(3**0.5), 3**0.5, count)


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
    places = np.linspace(0, len(distinct) - 1, min(len(distinct), _KNOTS))
    return kind, distinct[places.round().astype(int)]


def _screen(
    parts: pd.DataFrame, secrets: Sequence[Secret], people: np.ndarray | None
) -> dict[Hashable, tuple[Details, list[Detail]]]:
    """For each column, the details that go most clearly with a secret."""
    person = number_people(people, len(parts))
    most = np.clip(_SCREENED_CELLS // max(parts.shape[1], 1), _FEWEST_SCREENED, _SCREENED_ROWS)
    rows = sample_people(person, int(most), np.random.default_rng(0))
    person = number_people(person[rows], len(rows))
    targets = np.hstack([_targets(secret[rows]) for secret in secrets])
    candidates = {name: Details(column) for name, column in parts.iloc[rows].items()}
    candidates = {name: details for name, details in candidates.items() if details.readings}
    tests = _TESTS_A_COLUMN * max(len(candidates), 1) * targets.shape[1]
    clear = norm.isf(_FALSE_DETAILS / 2 / tests)
    chosen = {}
    for name, details in candidates.items():
        codes, values = details.prepare(parts[name].iloc[rows])
        evidence = {}
        for reading, read in details.readings.items():
            classes, names = pd.factorize(read(values))
            scores = _association(classes[codes], targets, person)
            for index in np.flatnonzero(scores > clear):
                evidence[Detail(reading, names[index])] = scores[index]
        if evidence:
            strongest = sorted(evidence, key=evidence.__getitem__, reverse=True)
            chosen[name] = details, strongest[:_MOST_DETAILS]
    return chosen


def _targets(secret: Secret) -> np.ndarray:
    """Centred columns that a detail could go with, and 0 where the secret is unknown."""
    if secret.classes is None:
        rank = secret.ranked().values
        targets = np.column_stack([rank, np.abs(rank - 0.5)])
    else:
        most = 1 if len(secret.classes) == 2 else _SCREENED_CLASSES
        commonest = np.argsort(-secret.counts(), kind="stable")[:most]
        targets = (secret.values[:, None] == commonest).astype(float)
    if secret.known.any():
        targets = targets - targets[secret.known].mean(axis=0)
    return np.where(secret.known[:, None], targets, 0)


def _association(classes: np.ndarray, targets: np.ndarray, person: np.ndarray) -> np.ndarray:
    """For each class of cells, in standard errors, how far its targets lie from the others'.

    The error counts people and not rows. It is the larger of the one that independence implies
    and the one that is observed, since either alone is too small for some rare class.
    """
    people = person.max() + 1
    rows = np.arange(len(classes))
    ones = np.ones(len(classes))
    rows_in_class = sparse.csr_array((ones, (classes, person)), shape=(classes.max() + 1, people))
    scores = np.zeros(rows_in_class.shape[0])
    common = np.flatnonzero(np.diff(rows_in_class.indptr) >= _FEWEST_WITH_DETAIL)
    if len(common) == 0 or len(scores) == 1:
        return scores
    inside = rows_in_class[common]
    size = np.bincount(person).astype(float)
    mean_target = sparse.csr_array((ones, (person, rows))) @ targets / size[:, None]
    share = (inside.sum(axis=1) / len(classes))[:, None]

    def squares(weights: np.ndarray) -> np.ndarray:
        """Σ weight × (a person's rows in the class − its expected rows)², kept sparse."""
        sized = size[:, None] * weights
        return inside.power(2) @ weights - 2 * share * (inside @ sized) + share**2 * (size @ sized)

    observed = squares(mean_target**2)
    implied = squares(np.ones((people, 1))) * np.mean(mean_target**2, axis=0)
    error = np.sqrt(np.maximum(np.maximum(observed, implied), 1e-9))
    scores[common] = np.max(np.abs(inside @ mean_target) / error, axis=1)
    return scores
