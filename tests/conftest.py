import contextlib

import pytest


@contextlib.contextmanager
def _hasty_attackers():
    from drip_tf.auditing import attackers
    from drip_tf.auditing.informed import attacker, members

    def linear_only(kind, seed=0):
        return {"linear": attackers.linear_attacker(kind)}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(attackers, "default_attackers", linear_only)
        patch.setattr(attacker, "_GROWTH", 1)
        patch.setattr(members, "_MOST_TREES", 5)
        patch.setattr(members, "_CHECKS_A_BATCH", 1)
        yield


@pytest.fixture(scope="session")
def hasty_attackers():
    """A context in which a table's audit takes a fraction of its time, and finds only plain leaks.

    It is for tests that need a fitted model or a report, and do not rest on a leak being low.
    """
    return _hasty_attackers
