"""What to tell the user after a fit: what gives the secret away, and why a limit was not shown to hold."""

from collections.abc import Hashable, Iterator

from drip_tf.auditing import COPY, DEFAULT_LIMIT, AuditReport, column_leaks
from drip_tf.names import listing
from drip_tf.records.secrets import Secret
from drip_tf.sanitizers.table.fitting import FEWEST_FOR_AUDIT, Task
from drip_tf.sanitizers.table.schema import Schema


def observations(task: Task, schema: Schema, report: AuditReport | None) -> Iterator[str]:
    if identifiers := schema.named("identifier"):
        yield (
            f"identifiers and free text cannot be sanitized, and are left out: {listing(identifiers)}. "
            "Release one as it is with --keep."
        )
    for name in task.private:
        if missing := int(task.frame[name].isna().sum()):
            yield f'"{name}" is missing in {missing:,} rows, which are left out of the privacy term and the audit.'
    sanitized = set(map(str, schema.named("sanitized")))
    for secret in report.secrets if report else ():
        for proxy in secret.proxies:
            if proxy.column in sanitized and (proxy.before or 0) >= COPY:
                yield f'"{proxy.column}" is a proxy that repeats "{secret.name}". It is sanitized like the rest.'
    yield from report.warnings if report else ()


def why_not_shown(task: Task, schema: Schema, report: AuditReport | None) -> Iterator[str]:
    """Nothing if the held-out audit passed."""
    if report is None:
        yield f"too few rows: with the secret known for under {FEWEST_FOR_AUDIT}, none were held out for an audit."
        return
    verdict, limit, (low, high) = (
        report.verdict(),
        report.max_leak or DEFAULT_LIMIT,
        report.leak_interval,
    )
    if verdict == "pass":
        return
    found = f"the leak on held-out rows is {report.leak:.2f} ({low:.2f} to {high:.2f})"
    if verdict == "inconclusive" and high - low < limit:
        advice = (
            "More rows would settle it"
            if report.max_leak
            else "With --max-leak, the search leaves room for that"
        )
        yield f"{found}, too near the limit of {limit:g} for {len(task.frame):,} rows to tell. {advice}."
    elif verdict == "inconclusive":
        held_out = max(secret.rows for secret in report.secrets)
        needed = (report.rows_needed() or 0) * len(task.frame) / held_out
        yield (
            f"too few rows: {len(task.frame):,} rows cannot prove a leak under {limit:g}, as {found}. "
            f"About {float(f'{needed:.2g}'):,.0f} rows would settle it."
        )
    else:
        yield f"{found}, which is over the limit of {limit:g}."
    for name in task.private:
        secret = Secret.of(task.frame[name], str(name))
        chance = 2.5 / secret.known.sum() ** 0.5
        suspects: list[Hashable] = [
            *schema.named("kept"),
            *([] if task.public is None else [task.public]),
        ]
        for column, leak in column_leaks(task.frame[suspects], secret).items():
            if leak > limit + chance and column != task.public:
                yield f'the kept column "{column}" gives "{name}" away by itself (leak {leak:.2f}). Do not --keep it.'
            elif leak > limit + chance and report.leak > limit:
                yield (
                    f'the public column "{column}" is tied to "{name}" (leak {leak:.2f} by itself), so keeping one '
                    "works against hiding the other. Raise --max-leak, or give up utility with a larger --lambda1."
                )
