"""What to tell the user after a fit: what gives the secret away, and why a limit was not shown."""

from collections.abc import Iterator

from drip_tf.auditing import COPY, DEFAULT_LIMIT, AuditReport, column_leaks
from drip_tf.names import listing
from drip_tf.sanitizers.table.parts import FEWEST_FOR_AUDIT
from drip_tf.sanitizers.table.schema import Schema
from drip_tf.sanitizers.table.task import Task

_CHANCE = 2.5  # over √rows: the leak that an unrelated column can show by luck


def observations(task: Task, schema: Schema, report: AuditReport | None) -> Iterator[str]:
    if identifiers := schema.named("identifier"):
        yield (
            "identifiers and free text cannot be sanitized, and are left out: "
            f"{listing(identifiers)}. Release one as it is with --keep."
        )
    for name in task.private:
        if missing := int(task.frame[name].isna().sum()):
            yield (
                f'"{name}" is missing in {missing:,} rows, '
                "which are left out of the privacy term and the audit."
            )
    if report is None:
        return
    sanitized = set(map(str, schema.named("sanitized")))
    for secret in report.secrets:
        for proxy in secret.proxies:
            if proxy.column in sanitized and (proxy.before or 0) >= COPY:
                yield (
                    f'"{proxy.column}" is a proxy that repeats "{secret.name}". '
                    "It is sanitized like the rest."
                )
    yield from report.warnings


def why_not_shown(task: Task, schema: Schema, report: AuditReport | None) -> Iterator[str]:
    """Nothing if the held-out audit passed."""
    if report is None:
        yield (
            f"too few rows: with the secret known for under {FEWEST_FOR_AUDIT}, "
            "none were held out for an audit."
        )
    elif report.verdict() != "pass":
        yield _finding(report, len(task.frame))
        yield from _culprits(task, schema, report)


def _finding(report: AuditReport, rows: int) -> str:
    limit = report.max_leak or DEFAULT_LIMIT
    low, high = report.leak_interval
    found = f"the leak on held-out rows is {report.leak:.2f} ({low:.2f} to {high:.2f})"
    if report.verdict() == "fail":
        return f"{found}, which is over the limit of {limit:g}."
    if high - low < limit:
        advice = "More rows would settle it"
        if not report.max_leak:
            advice = "With --max-leak, the search leaves room for that"
        return f"{found}, too near the limit of {limit:g} for {rows:,} rows to tell. {advice}."
    return (
        f"too few rows: {rows:,} rows cannot prove a leak under {limit:g}, as {found}. "
        f"About {report.rows_needed():,} rows would settle it."
    )


def _culprits(task: Task, schema: Schema, report: AuditReport) -> Iterator[str]:
    """The kept and public columns that tell a secret by themselves."""
    limit = report.max_leak or DEFAULT_LIMIT
    suspects = schema.named("kept")
    if task.public is not None:
        suspects.append(task.public)
    for secret in task.secrets:
        chance = _CHANCE / secret.known.sum() ** 0.5
        for column, leak in column_leaks(task.frame[suspects], secret).items():
            if leak <= limit + chance:
                continue
            if column != task.public:
                yield (
                    f'the kept column "{column}" gives "{secret.name}" away by itself '
                    f"(leak {leak:.2f}). Do not --keep it."
                )
            elif report.leak > limit:
                yield (
                    f'the public column "{column}" is tied to "{secret.name}" (leak {leak:.2f} by '
                    "itself), so keeping one works against hiding the other. Raise --max-leak, or "
                    "give up utility with a larger --lambda1."
                )
