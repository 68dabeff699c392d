"""How hard an audit's attackers try."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    linear_only: bool = False  # whether those who learn from one release are linear models alone
    rounds: int = 4  # of the informed attacker, each with four times as many releases
    trees: int = 120  # of its boosting
    checks: int = 3  # of its network within a batch, which it can learn by heart within one


FULL = Effort()
# It finds only plain leaks, in a fraction of the time. It serves smoke runs and tests.
BRIEF = Effort(linear_only=True, rounds=1, trees=5, checks=1)

_EFFORT = ContextVar("effort", default=FULL)


def current_effort() -> Effort:
    return _EFFORT.get()


@contextmanager
def effort(chosen: Effort) -> Iterator[None]:
    """Audits within this block, those of `fit` included, take this effort. Their reports say so."""
    token = _EFFORT.set(chosen)
    try:
        yield
    finally:
        _EFFORT.reset(token)
