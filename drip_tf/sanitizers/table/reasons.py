"""What to tell the user after a fit: what gives the secret away, and why a limit was not shown."""

from collections.abc import Iterator

from drip_tf.auditing.proxies import COPY, column_leaks
from drip_tf.auditing.report.bounds import rounded_up
from drip_tf.auditing.report.views import AuditReport
from drip_tf.limits import DEFAULT_LIMIT
from drip_tf.names import listing, option
from drip_tf.sanitizers.table.dial import LEAST_LIFT, SearchPoint
from drip_tf.sanitizers.table.fitting import Fitted
from drip_tf.sanitizers.table.levels.schema import Schema
from drip_tf.sanitizers.table.task import FEWEST_FOR_AUDIT, Task

_CHANCE = 2.5  # over √rows: the leak that an unrelated column can show by luck
_FEWEST_TO_TRUST = 300  # held-out rows. On fewer, the search's simulated ones say more of the lift.
_METRICS = {"auc": "AUC", "r2": "R²"}
_LEAST_LEAD = 0.05  # in AUC or R², of a service that has something to lose


def service_lost(report: AuditReport | None, fitted: Fitted) -> str | None:
    """A warning if under half of the service's lift is left, with what a looser limit would buy."""
    lift = None if fitted.point is None else fitted.point.lift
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
    return f"{left}{scores}. {_what_looser_buys(fitted)}"


def _what_looser_buys(fitted: Fitted) -> str:
    useful = [point for point in fitted.search if (point.lift or 0) >= LEAST_LIFT]
    if not useful:
        return f"A larger {option('max_leak')} keeps more, and `drip sweep` shows how much."
    best = min(useful, key=lambda point: point.leak)
    return (
        f"A looser limit would buy some back: at a leak of {best.leak:.2f}, "
        f"about {best.lift:.0%} was left."
    )


def _cost_of_redrawing(first: SearchPoint, chosen: SearchPoint) -> str:
    cost = f"{chosen.cells_changed:.0%} of the cells change level, not {first.cells_changed:.0%}"
    if first.lift is not None and chosen.lift is not None:
        cost += f", and the service keeps {chosen.lift:.0%} of its lift, not {first.lift:.0%}"
    return (
        f"the cells that could stay leaked too much ({first.leak:.2f}), so {1 - chosen.hold:.0%} "
        f"of them are drawn afresh from the service's answer: {cost}."
    )


def observations(task: Task, fitted: Fitted, report: AuditReport | None) -> Iterator[str]:
    schema = fitted.mechanism.schema
    if fitted.point is not None and fitted.point.hold < 1:
        yield _cost_of_redrawing(fitted.search[0], fitted.point)
    if identifiers := [name for name in schema.named("identifier") if name != task.groups]:
        yield (
            "identifiers and free text cannot be sanitized, and are left out: "
            f"{listing(identifiers)}. Release one as it is with {option('keep')}."
        )
    if task.groups is None and task.person is not None:
        yield (
            f'"{task.person}" is taken to name each row\'s person, so noise follows it. '
            f"If another column does, give that as {option('groups')}."
        )
    for secret in task.data.private:
        if missing := int((~secret.known).sum()):
            yield (
                f'"{secret.name}" is missing in {missing:,} rows, '
                "which are left out of the privacy term and the audit."
            )
    if report is None:
        return
    sanitized = set(map(str, schema.named("sanitized")))
    for audited in report.secrets:
        for proxy in audited.proxies:
            if proxy.column in sanitized and (proxy.before or 0) >= COPY:
                yield (
                    f'"{proxy.column}" is a proxy that repeats "{audited.name}". '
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
        yield _bound_found(report, report.bound, len(task.data))
        yield from _culprits(task, schema, report)
    elif report.verdict() != "pass":
        yield _finding(report, len(task.data))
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
        return f"{found}, too near the limit of {limit:g} for {rows:,} rows to tell."
    return (
        f"too few rows: {rows:,} rows cannot prove a leak under {limit:g}, as {found}. "
        f"About {report.rows_needed() or 0:,} rows would settle it."
    )


def _culprits(task: Task, schema: Schema, report: AuditReport) -> Iterator[str]:
    """The kept and public columns that tell a secret by themselves."""
    limit = report.max_leak or DEFAULT_LIMIT
    suspects = [*schema.named("kept"), *task.tasks]
    for secret in task.data.private:
        chance = _CHANCE / secret.known.sum() ** 0.5
        for column, leak in column_leaks(task.parsed[suspects], secret).items():
            if leak <= limit + chance:
                continue
            if column not in task.tasks:
                yield (
                    f'the kept column "{column}" gives "{secret.name}" away by itself '
                    f"(leak {leak:.2f}). Do not keep it."
                )
            elif report.leak > limit:
                yield (
                    f'the public column "{column}" is tied to "{secret.name}" (leak {leak:.2f} by '
                    "itself), so keeping one works against hiding the other. "
                    f"A larger {option('max_leak')} keeps more of it."
                )
