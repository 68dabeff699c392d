"""Attacks on plain arrays of features, for searches and reproductions."""

from collections.abc import Mapping

import numpy as np

from drip_tf.auditing.attackers import Attackers, default_attackers
from drip_tf.auditing.attempts import AttackSuite, as_attacks
from drip_tf.auditing.folds import Rows, Split
from drip_tf.auditing.report.data import RETRAINED, Attack, View
from drip_tf.data.labels import Label
from drip_tf.data.people import number_people
from drip_tf.data.splits import assign_folds


def cross_fit(
    features: np.ndarray,
    secret: Label,
    *,
    views: Mapping[View, np.ndarray] | None = None,
    attackers: Attackers | None = None,
    groups: np.ndarray | None = None,
    seed: int = 0,
) -> list[Attack]:
    """Train on `features` fold by fold, and score each fold's own rows of every view.

    The default view is the features themselves, as a release.
    """
    records = np.arange(len(secret))
    people = number_people(groups, len(secret))
    split = Split(secret, assign_folds(secret, groups=people, seed=seed), people)
    views = views or {RETRAINED: features}
    team = AttackSuite(
        attackers or default_attackers(secret.kind, seed=seed),
        Rows(features, records),
        {view: Rows(rows, records) for view, rows in views.items()},
    )
    return as_attacks(team.attempts(split))
