"""The bound of a table sanitizer that can say what its releases depend on."""

from dataclasses import replace
from typing import Protocol

import pandas as pd

from drip_tf.auditing.bound.proof import Codes, prove
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.tables.subject import TableSubject
from drip_tf.names import listing, option, pair_columns


class CodesOf(Protocol):
    def __call__(self, rows: pd.DataFrame, /, *, seed: int) -> Codes: ...


def ways_of(codes_of: CodesOf, rows: pd.DataFrame, seed: int) -> list[Codes]:
    """A sanitizer that reads the secret also takes a table without it, so a bound covers both."""
    given = codes_of(rows, seed=seed)
    if not given.read:
        return [given]
    return [given, codes_of(rows.drop(columns=list(given.read)), seed=seed)]


def with_bound(report: AuditReport, subject: TableSubject, codes_of: CodesOf) -> AuditReport:
    """Of the audited rows alone. The attacker's own rows may have trained the sanitizer."""
    table = subject.table
    cohort = table.cohort
    rows = table.given[cohort.audited]
    ways = ways_of(codes_of, rows, cohort.seed)
    objection = ways[0].objection
    if ways[0].people_unknown and not cohort.grouped:
        objection = (
            "the sanitizer was fitted with groups, and these rows lack that column. "
            f"Give {option('groups')}."
        )
    if objection:
        return replace(report, notes=(f"There is no bound here, since {objection}", *report.notes))
    # An audit that was not told of a person's rows must not count them as several people.
    people = cohort.people[cohort.audited] if cohort.grouped else ways[0].people
    proof = prove(ways, table.audited_secrets(), people, cohort.seed)

    released = subject.release.columns
    covered = pair_columns(pd.Index(ways[0].columns), released).values()
    if others := [name for name in released if name not in covered]:
        gap = f"{listing(others)}, which the release has beside the sanitizer's columns"
        proof = replace(proof, not_covered=(*proof.not_covered, gap))
    return replace(report, proof=proof)
