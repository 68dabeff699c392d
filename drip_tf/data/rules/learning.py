"""Finding every kind of rule in a table, in the order in which they are best repaired."""

import itertools
from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd

from drip_tf.data.rules.bands import find_bands
from drip_tf.data.rules.evidence import LEAST_EXPECTED
from drip_tf.data.rules.flags import learn_one_hots
from drip_tf.data.rules.orders import learn_orders
from drip_tf.data.rules.pairs import Follows, learn_pairs
from drip_tf.data.rules.products import learn_products
from drip_tf.data.rules.rule import Rule
from drip_tf.data.rules.sums import learn_sums
from drip_tf.data.rules.survey import Column


def learn(frame: pd.DataFrame, people: np.ndarray | None) -> list[Rule]:
    if len(frame) < LEAST_EXPECTED:
        return []
    unambiguous = frame.loc[:, ~frame.columns.duplicated(keep=False)]
    surveyed = (Column.survey(cells, people) for _, cells in unambiguous.items())
    by_name = {column.name: column for column in surveyed if column}
    if len(by_name) < 2:
        return []

    # Bands come first, since their cuts add levels that all later rules share.
    all_bands = list(find_bands(list(by_name.values())))
    for bands in all_bands:
        source = by_name[bands.source]
        by_name[bands.source] = source.cut(source.field.cuts + bands.cuts)
    band_rules = [
        bands.as_rule(by_name[bands.source], by_name[bands.target]) for bands in all_bands
    ]

    columns = list(by_name.values())
    one_hots = list(learn_one_hots(columns))
    sums = learn_sums(columns)
    copies = [rule for rule in sums if len(rule.fields) == 2]
    pairs = list(learn_pairs(columns, _pairs_within([*one_hots, *copies]), band_rules))
    follows = [rule for rule in pairs if isinstance(rule, Follows)]
    never = [rule for rule in pairs if not isinstance(rule, Follows)]
    products = learn_products(columns, {rule.names[-1] for rule in copies})
    orders = learn_orders(columns, _pairs_within([*copies, *follows]))

    # A derived column is set before the rules that read it are checked.
    rules = [*one_hots, *follows, *products, *sums, *orders, *never]
    cells = {column.name: column.cells for column in columns}
    return [rule for rule in rules if not rule.broken(cells).any()]


def _pairs_within(rules: Iterable[Rule]) -> set[frozenset[Hashable]]:
    pairs: set[frozenset[Hashable]] = set()
    for rule in rules:
        pairs.update(map(frozenset, itertools.combinations(rule.names, 2)))
    return pairs
