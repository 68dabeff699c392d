"""What to tell the user after a fit: what gives the secret away, and why a limit was not shown."""

from collections.abc import Iterator

from drip_tf.auditing.proxies import COPY, column_leaks
from drip_tf.auditing.report.figures import label
from drip_tf.auditing.report.views import AuditReport
from drip_tf.limits import DEFAULT_LIMIT
from drip_tf.names import listing, option
from drip_tf.sanitizers.table.dial import LEAST_LIFT, SearchPoint
from drip_tf.sanitizers.table.levels.schema import Schema
from drip_tf.sanitizers.table.task import Task

_CHANCE = 2.5  # over √rows: the leak that an unrelated column can show by luck
_FEWEST_TO_TRUST = 300  # held-out rows. On fewer, the search's simulated ones say more of the lift.


def service_lost(
    report: AuditReport | None, chosen: SearchPoint | None, search: list[SearchPoint]
) -> str | None:
    """A warning if under half of the service's lift is left, with what a looser limit would buy."""
    lift = None if chosen is None else chosen.lift
    scores = ""
    if report is not None and (entry := report.service_score) is not None:
        if entry.lift_kept is None:
            return None
        if lift is None or report.secrets[0].rows >= _FEWEST_TO_TRUST:
            lift = entry.lift_kept
            scores = (
                f" ({label(entry.metric)} {entry.legacy:.2f}, against {entry.raw:.2f} on raw "
                f"rows and {entry.guess:.2f} by guessing)"
            )
    if lift is None or lift >= LEAST_LIFT:
        return None
    left = f"the release is of little use: it keeps {max(lift, 0):.0%} of the service's lift"
    return f"{left}{scores}. {_what_looser_buys(search)}"


def _what_looser_buys(search: list[SearchPoint]) -> str:
    useful = [point for point in search if (point.lift or 0) >= LEAST_LIFT]
    if not useful:
        return f"A larger {option('max_leak')} keeps more, and `drip sweep` shows how much."
    best = min(useful, key=lambda point: point.leak)
    return (
        f"A looser limit would buy some back: at a leak of {best.leak:.2f}, "
        f"about {best.lift:.0%} was left."
    )


def cost_of_redrawing(first: SearchPoint, chosen: SearchPoint) -> str:
    cost = f"{chosen.cells_changed:.0%} of the cells change level, not {first.cells_changed:.0%}"
    if first.lift is not None and chosen.lift is not None:
        cost += f", and the service keeps {chosen.lift:.0%} of its lift, not {first.lift:.0%}"
    return (
        f"to stay under the limit, {1 - chosen.hold:.0%} of the cells that could stay are drawn "
        f"afresh: {cost}."
    )


def observations(task: Task, schema: Schema, report: AuditReport | None) -> Iterator[str]:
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


def culprits(task: Task, schema: Schema, report: AuditReport) -> Iterator[str]:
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
