"""Whether released rows look real."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from drip_tf.auditing.features.plain import Features
from drip_tf.auditing.folds import Rows, Split
from drip_tf.auditing.leak import point
from drip_tf.auditing.learners import Boosting
from drip_tf.auditing.report.data import Realism
from drip_tf.data.columns import type_of
from drip_tf.data.identifiers import find_identifiers
from drip_tf.data.labels import Label
from drip_tf.data.people import number_people, sample_people
from drip_tf.data.rules import Rules
from drip_tf.data.rules.fields import Measures
from drip_tf.names import pair_columns

_DETECTOR_ROWS = 30_000
_DETECTOR_FOLDS = 3


def realism(
    raw: pd.DataFrame, release: pd.DataFrame, audited: np.ndarray, people: np.ndarray, seed: int
) -> Realism | None:
    """`release` is that of the `audited` raw rows. None if it has none of their columns.

    Rules are learned from the other raw rows if those are at least as many. The audited rows then
    show how often a real row breaks one.
    """
    twins = pair_columns(raw.columns, release.columns)
    if not twins:
        return None
    raw = raw[list(twins)]
    release = release[list(twins.values())].set_axis(list(twins), axis=1)
    taught = ~audited if audited.mean() <= 0.5 else np.ones(len(raw), dtype=bool)
    rules, measure = rules_of(raw[taught], people[taught])
    raw_broken = rules.broken(measure(raw[audited]))
    broken = rules.broken(measure(release))
    by_rule = {rule: rows.mean() for rule, rows in broken.items()}
    most_broken = max(by_rule, key=by_rule.__getitem__, default=None)
    return Realism(
        rules=len(rules),
        raw_broken=_share_of_any(raw_broken),
        broken=_share_of_any(broken),
        most_broken=most_broken if most_broken and by_rule[most_broken] else None,
        detector_auc=_detector_auc(raw[audited], release, people[audited], seed),
    )


def rules_of(
    raw: pd.DataFrame, people: np.ndarray
) -> tuple[Rules, Callable[[pd.DataFrame], Measures]]:
    """The rules of these rows, and the function that reads any rows for them."""
    identifiers = find_identifiers(raw, [], people).columns
    found = {name: type_of(cells, people) for name, cells in raw.items() if name not in identifiers}
    types = {name: own for name, own in found.items() if own is not None}

    def measure(rows: pd.DataFrame) -> Measures:
        return {
            name: own.to_measure(own.read(rows[name]), rows[name].dtype)
            for name, own in types.items()
        }

    return Rules.learn(types, measure(raw), people), measure


def _share_of_any(broken: dict[str, np.ndarray]) -> float:
    return float(np.any(list(broken.values()), axis=0).mean())


def _detector_auc(raw: pd.DataFrame, release: pd.DataFrame, people: np.ndarray, seed: int) -> float:
    """Boosting tells half of the people's released rows from the other half's raw ones."""
    generator = np.random.default_rng(seed)
    rows = sample_people(people, _DETECTOR_ROWS, generator)
    person = number_people(people[rows], len(rows))
    lot = generator.permutation(person.max() + 1)[person]
    released = lot % 2 == 1
    encoder = Features(raw.iloc[rows])
    before = encoder.transform(raw.iloc[rows])
    after = encoder.transform(release.iloc[rows])
    mixed = Rows(np.where(released[:, None], after, before), np.arange(len(rows)))
    label = Label("released", released.astype(float), ("raw", "released"))
    split = Split(label, lot // 2 % _DETECTOR_FOLDS, person)
    (scores,) = split.predict(Boosting("classes", seed), mixed, mixed)
    return (1 + max(point(label, scores, folds=split.folds), 0)) / 2
