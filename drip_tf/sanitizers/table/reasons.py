"""What to tell the user after a fit: what gives the secret away, and why a limit was not shown."""

from collections.abc import Iterator, Sequence

from drip_tf.auditing import COPY, DEFAULT_LIMIT, AuditReport, column_leaks, rounded_up
from drip_tf.names import listing
from drip_tf.sanitizers.table.parts import FEWEST_FOR_AUDIT
from drip_tf.sanitizers.table.schema import Schema
from drip_tf.sanitizers.table.search import LEAST_LIFT, Trial, lost_the_service
from drip_tf.sanitizers.table.task import Task

_CHANCE = 2.5  # over √rows: the leak that an unrelated column can show by luck
_FEWEST_TO_TRUST = 300  # held-out rows. On fewer, the search's simulated ones say more of the lift.
_METRICS = {"auc": "AUC", "r2": "R²"}
_LEAST_LEAD = 0.05  # in AUC or R², of a service that has something to lose


def service_lost(report: AuditReport | None, lambda1: float, trials: Sequence[Trial]) -> str | None:
    """A warning if under half of the service's lift is left, with what a looser limit would buy."""
    lift = next((trial.lift for trial in trials if trial.lambda1 == lambda1), None)
    scores = ""
    entries = [entry for entry in report.utility if entry.metric in _METRICS] if report else []
    if report is not None and entries:
        entry = entries[0]
        if entry.legacy is None or entry.raw is None or entry.guess is None:
            return None
        if entry.raw - entry.guess < _LEAST_LEAD:
            return None
        if lift is None or report.secrets[0].rows >= _FEWEST_TO_TRUST:
            lift = (entry.legacy - entry.guess) / (entry.raw - entry.guess)
            scores = (
                f" ({_METRICS[entry.metric]} {entry.legacy:.2f}, against {entry.raw:.2f} on raw "
                f"rows and {entry.guess:.2f} by guessing)"
            )
    if lift is None or lift >= LEAST_LIFT:
        return None
    left = f"the release is of little use: it keeps {max(lift, 0):.0%} of the service's lift"
    return f"{left}{scores}. {_what_looser_buys(lambda1, trials)}"


def _what_looser_buys(lambda1: float, trials: Sequence[Trial]) -> str:
    looser = [trial for trial in trials if trial.lambda1 < lambda1]
    if not looser:
        return "A smaller --lambda1 keeps more and leaks more, and `drip sweep` shows how much."
    useful = [trial for trial in looser if not lost_the_service(trial)]
    if useful:
        best = min(useful, key=lambda trial: trial.leak)
    else:
        best = max(looser, key=lambda trial: trial.lift or 0)
    return (
        f"A looser limit would buy some back: at a leak of {best.leak:.2f} "
        f"(--lambda1 {best.lambda1:.3g}), about {max(best.lift or 0, 0):.0%} was left."
    )


def observations(task: Task, schema: Schema, report: AuditReport | None) -> Iterator[str]:
    if identifiers := schema.named("identifier"):
        yield (
            "identifiers and free text cannot be sanitized, and are left out: "
            f"{listing(identifiers)}. Release one as it is with --keep."
        )
    if task.groups is None and task.people is not None:
        yield (
            "an identifier repeats, so a person seems to have several rows. Name it with --groups, "
            "or the audit does not see what a person's rows tell together."
        )
    if blurred := [f'"{column.name}"' for column in schema.columns if column.blurred]:
        yield (
            f"exact values of {listing(blurred)} tell more than their size does, "
            "so each is redrawn among similar ones."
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
            f"too few rows: with the secret known for under {FEWEST_FOR_AUDIT} people, "
            "none were held out for an audit."
        )
    elif report.bound is not None and report.bound > report.limit():
        yield _bound_found(report, report.bound, len(task.frame))
        yield from _culprits(task, schema, report)
    elif report.verdict() != "pass":
        yield _finding(report, len(task.frame))
        yield from _culprits(task, schema, report)


def _bound_found(report: AuditReport, bound: float, rows: int) -> str:
    found = f"the held-out bound is {rounded_up(bound)}, over the limit of {report.limit():g}"
    if report.verdict() == "fail":
        return f"{found}, and the attackers found a leak of {report.leak:.2f}."
    return f"{found}: {rows:,} rows prove no more. About {report.rows_needed():,} rows would do."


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
        f"About {report.rows_needed() or 0:,} rows would settle it."
    )


def _culprits(task: Task, schema: Schema, report: AuditReport) -> Iterator[str]:
    """The kept and public columns that tell a secret by themselves."""
    limit = report.max_leak or DEFAULT_LIMIT
    suspects = [*schema.named("kept"), *task.tasks]
    for secret in task.secrets:
        chance = _CHANCE / secret.known.sum() ** 0.5
        for column, leak in column_leaks(task.frame[suspects], secret).items():
            if leak <= limit + chance:
                continue
            if column not in task.tasks:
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
