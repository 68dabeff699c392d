"""The sentences about a bound, which holds for every attacker."""

import math

from drip_tf.auditing.report.data import Audit, SecretAudit
from drip_tf.auditing.report.figures import joined
from drip_tf.auditing.report.sections import Proof

TERMS = (
    "The bound is the model's, so it holds only for releases that this model made. It is for "
    "people drawn independently, as the audited ones were, who had no part in fitting the "
    "sanitizer or the service; for one release of one record of each, picked at random; and for an "
    "attacker who has no other column about the person, and learns nothing from the table's order, "
    "index or column types. Such a row keeps the service's answer, and little else of its person."
)


def rounded_up(bound: float) -> str:
    """A bound that is rounded down would no longer be one."""
    return f"{math.ceil(round(bound * 1000, 9)) / 1000:.3f}"


def claim(proof: Proof) -> str:
    scope = ""
    if proof.not_covered:
        scope = f" (this does not cover {'; or '.join(proof.not_covered)})"
    return (
        f"With {proof.confidence:.0%} confidence, nobody who sees one release of a record gets a "
        f"leak over {rounded_up(proof.bound)}{scope}"
    )


def reason(report: Audit, proof: Proof) -> str:
    """Why the verdict is what it is, with the attackers' figure beside the bound."""
    limit = report.limit()
    low, high = report.leak_interval
    found = f"The attackers found {report.leak:.3f} (95% interval {low:.3f} to {high:.3f})"
    side = "within" if proof.bound <= limit else "over"
    proven = f"{claim(proof)}. That is {side} the limit of {limit:g}."
    if report.verdict() == "pass":
        return f"{proven} {found}."
    if report.verdict() == "fail":
        return f"{proven} {found}, which is over the limit."
    needed = f"About {report.rows_needed():,} records would settle it."
    if proof.bound > limit:
        return f"{proven} {found}. {needed}"
    return f"{proven} {found}, and they look where the bound does not. {needed}"


def terms(proof: Proof) -> str:
    if not proof.not_covered:
        return f"The verdict rests on the bound. {TERMS}"
    return f"The verdict rests on the bound, and on the attackers for what it leaves out. {TERMS}"


def of_secret(report: Audit, secret: SecretAudit) -> str | None:
    bounds = () if report.proof is None else report.proof.secrets
    own = next((bound for bound in bounds if bound.name == secret.name), None)
    if own is None:
        return None
    sentence = (
        f"Bound for every attacker: {rounded_up(own.bound)}, from {own.people:,} people "
        "whose secret is known."
    )
    if len(own.covered) < 2:
        return sentence
    what = "bands" if secret.kind == "number" else "classes"
    names = joined([f"“{name}”" for name in own.covered])
    return f"{sentence} It covers the {what} {names}, and is highest for “{own.worst}”."
