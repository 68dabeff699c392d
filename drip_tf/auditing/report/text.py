"""A report as plain text."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from drip_tf.auditing.report import wording
from drip_tf.auditing.report.data import AuditReport, SecretAudit
from drip_tf.auditing.report.wording import figure, interval, label, printable


def summary(report: AuditReport) -> str:
    blocks = [
        [
            f"Verdict: {report.verdict()}. {wording.reason(report)}",
            "A leak of 0 is guessing, and 1 is fully revealed. The strongest retrained attacker counts.",
        ],
        [f"Warning: {warning}" for warning in report.warnings],
        *(list(_secret(secret)) for secret in report.secrets),
        [f"{name}: {meaning}" for name, meaning in wording.THREAT_MODELS.items()],
        _utility(report),
        list(_fidelity(report)),
        [f"Note: {note}" for note in report.notes],
        [wording.CAVEAT],
    ]
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block)


def _secret(secret: SecretAudit) -> Iterator[str]:
    yield f'Leak of "{secret.name}", on {secret.rows:,} records'
    rows = [[name, *map(interval, leaks)] for name, leaks in wording.by_attacker(secret).items()]
    yield from _table(["attacker", "raw data", "release, retrained", "release, closed"], rows)
    if secret.with_public:
        yield f"  With the public column released too: {secret.with_public}"
    if secret.from_order:
        yield f"  From row order alone: {secret.from_order}"
    if proxies := wording.leaking(secret, 5):
        yield "  Columns that leak most, each alone: " + ", ".join(
            f"{p.column} {p.after:.2f}" for p in proxies
        )


def _utility(report: AuditReport) -> list[str]:
    rows = [
        [
            f"{u.task}, {label(u.metric)}",
            *(figure(v, u.metric) for v in (u.guess, u.raw, u.legacy, u.retrained)),
        ]
        for u in report.utility
    ]
    header = ["task", "guessing", "raw data", "release, legacy", "release, retrained"]
    return ["Utility", *_table(header, rows)] if rows else []


def _fidelity(report: AuditReport) -> Iterator[str]:
    if report.fidelity:
        yield "Fidelity: " + ", ".join(
            f"{label(k)} {figure(v, k)}" for k, v in report.fidelity.items()
        )
    if changed := sorted((c for c in report.changes if c.changed), key=lambda c: -c.changed)[:5]:
        yield "  Most changed: " + ", ".join(f"{c.column} {c.changed:.0%}" for c in changed)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(_columns, column)) + 2 for column in zip(*cells, strict=True)]
    padded = (
        [cell + " " * (width - _columns(cell)) for cell, width in zip(row, widths, strict=True)]
        for row in cells
    )
    return [f"  {''.join(row)}".rstrip() for row in padded]


def _columns(text: str) -> int:
    """How wide a terminal shows it."""
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )
