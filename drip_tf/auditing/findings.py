"""The warnings and notes that an audit adds to its figures."""

import numpy as np

from drip_tf.auditing.proxies import COPY
from drip_tf.auditing.report.data import Exposure, SecretAudit
from drip_tf.auditing.report.wording import exposed_few, exposed_subgroup
from drip_tf.data.labels import FEWEST_IN_CLASS, Label
from drip_tf.limits import FEWEST_PEOPLE
from drip_tf.names import fold, listing

_NO_LEAK = 0.03  # raw records that are not shown to leak more than this show none
_PLAINLY_LEAKING = 0.5  # from here the verdict says enough, and nobody's exposure is a surprise
_SUBGROUP_MARGIN = 0.4  # by which a subgroup's leak must surely exceed everyone's, for a warning

BRIEF_EFFORT = "The attackers took less than their full effort, so the leak may be far too low."


def warnings(audit: SecretAudit, exposure: Exposure | None) -> list[str]:
    """What a reader of the verdict must not miss."""
    found = [
        _copy(proxy.column, audit.name, proxy.after)
        for proxy in audit.proxies
        if proxy.after is not None and proxy.after >= COPY
    ]
    raw = audit.strongest("retrained", "raw")
    # On few people, the interval of even a plain leak reaches down to nothing.
    if raw is not None and raw.value < _PLAINLY_LEAKING and max(raw.low, audit.leak.low) < _NO_LEAK:
        found.append(
            f'The raw records show no leak of "{audit.name}" either, so the release proves '
            "nothing. Check that the labels belong to these records, in this order."
        )
    if exposure is not None and audit.leak.value < _PLAINLY_LEAKING:
        if exposure.singled_out is not None:
            found.append(exposed_few(exposure))
        subgroup = exposure.subgroup
        if subgroup is not None and subgroup.leak.low > audit.leak.value + _SUBGROUP_MARGIN:
            found.append(exposed_subgroup(exposure))
    return found


def _copy(column: str, secret: str, leak: float) -> str:
    if fold(column) == fold(secret):
        return (
            f'The secret "{secret}" itself is in the release: leak {leak:.2g}. '
            "Leave that column out."
        )
    return (
        f'The released column "{column}" gives "{secret}" away by itself, as a copy would: '
        f"leak {leak:.2g}. Leave it out, or sanitize it."
    )


def still_learning(name: str) -> str:
    return (
        f'The informed attacker on "{name}" was still improving when its rounds ran out, '
        "so more releases may find a little more."
    )


def coverage(everyone: Label, scored: Label, noun: str) -> list[str]:
    """What the figures do not speak for."""
    notes = []
    if missing := int((~scored.known).sum()):
        notes.append(
            f'"{scored.name}" is missing in {missing:,} of {len(scored):,} {noun}s, '
            "which the leak leaves out."
        )
    if scored.classes is None:
        return notes
    counts = scored.counts()
    covered = counts >= (FEWEST_IN_CLASS if len(counts) == 2 else scored.enough_rows())
    named = everyone.counts() >= FEWEST_PEOPLE
    parts = []
    if rare := [f'"{scored.classes[c]}" ({counts[c]})' for c in np.flatnonzero(~covered & named)]:
        parts.append(listing(rare))
    if unnamed := int((~covered & ~named).sum()):
        parts.append(f"{unnamed} unnamed, with under {FEWEST_PEOPLE} {noun}s")
    if parts:
        notes.append(
            f'A pass does not cover these rare classes of "{scored.name}": {", and ".join(parts)}.'
        )
    return notes
