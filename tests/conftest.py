import functools
import gc

import numpy as np
import pytest

from drip_tf.auditing.attackers import default_attackers
from drip_tf.auditing.attempts import AttackSuite, as_attacks
from drip_tf.auditing.effort import BRIEF, effort
from drip_tf.auditing.folds import Rows, Split
from drip_tf.auditing.report.data import RETRAINED
from drip_tf.data.people import number_people
from drip_tf.data.splits import assign_folds

# TensorFlow's tracing makes so many objects that collecting them can take a tenth of the time.
gc.set_threshold(100_000)


@pytest.fixture(scope="session")
def hasty_attackers():
    """A context in which an audit takes a fraction of its time, and finds only plain leaks.

    It is for tests that need a fitted model or a report, and do not rest on a leak being low.
    """
    return functools.partial(effort, BRIEF)


@pytest.fixture
def in_haste(hasty_attackers):
    with hasty_attackers():
        yield


@pytest.fixture(scope="session")
def cross_fit():
    """Attackers who train on plain features fold by fold, and are scored on each of the views."""

    def attack(features, secret, *, views=None, attackers=None, groups=None, seed=0):
        records = np.arange(len(secret))
        people = number_people(groups, len(secret))
        split = Split(secret, assign_folds(secret, groups=people, seed=seed), people)
        views = views or {RETRAINED: features}
        suite = AttackSuite(
            attackers or default_attackers(secret.kind, seed=seed),
            Rows(features, records),
            {view: Rows(rows, records) for view, rows in views.items()},
        )
        return as_attacks(suite.attempts(split))

    return attack
