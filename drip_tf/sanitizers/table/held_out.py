"""The audit that `fit` stores with a model."""

from collections.abc import Callable, Hashable

import numpy as np

from drip_tf.auditing import AuditReport, Codes, audit_sanitizer, with_order
from drip_tf.sanitizers.table.mechanism import Mechanism
from drip_tf.sanitizers.table.task import Task
from drip_tf.sanitizers.table.trials import releasing

MOST_ATTACKED = 60_000  # rows whose releases an attacker trains on


def audit_held_out(
    task: Task,
    mechanism: Mechanism,
    *,
    seen: np.ndarray,
    unseen: np.ndarray,
    max_leak: float | None,
    next_seed: Callable[[], int],
    verbose: bool,
    codes: Callable[..., Codes] | None = None,
) -> AuditReport:
    """The attacker trains on the rows `seen` and is scored on `unseen`. `codes` adds the bound."""
    unused = _unused(task)
    report = audit_sanitizer(
        task.part(seen[:MOST_ATTACKED]).frame.drop(columns=unused),
        task.part(unseen).frame.drop(columns=unused),
        releasing(mechanism, task.groups, next_seed()),
        private=task.private,
        public=task.tasks or None,
        legacy=task.legacy,
        threshold=task.threshold,
        groups=task.groups,
        max_leak=max_leak,
        records_given=len(task.frame),
        codes=codes,
        verbose=verbose,
        seed=next_seed(),
    )
    return with_order(report, task.secrets, groups=task.people)


def _unused(task: Task) -> list[Hashable]:
    """Dropped columns. A stand-in that learned from one would blame the sanitizer for its loss."""
    if task.legacy is not None:
        return []
    dropped = [name for name, role in task.roles.items() if role == "dropped"]
    return [name for name in dropped if name != task.groups]
