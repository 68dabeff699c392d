"""A report as plain text."""

from collections.abc import Iterable, Iterator, Sequence

from drip_tf.auditing.report import losses, wording
from drip_tf.auditing.report.data import RAW, Audit, Exposure, SecretAudit, ServiceAudit, Utility
from drip_tf.auditing.report.figures import figure, interval, label, share
from drip_tf.terminal import aligned, printable

_COLUMNS_NAMED = 5


def in_brief(report: Audit) -> str:
    """The verdict, each figure beside guessing and raw data, and all that qualifies them."""
    titles = ["", "guessing", "raw data", "release"]
    groups = [
        wording.most_exposed_group(each) for each in report.exposure if _is_unsaid(report, each)
    ]
    lines = [
        _verdict(report),
        wording.reason(report),
        *aligned([titles, *_headline_rows(report)]),
        wording.threat(report),
        *groups,
        *(f"Warning: {warning}" for warning in report.warnings),
        *(f"Note: {note}" for note in report.notes),
    ]
    return "\n".join(map(printable, lines))


def _verdict(report: Audit) -> str:
    return f"Verdict: {report.verdict()}. {wording.statement(report)}."


def _is_unsaid(report: Audit, exposure: Exposure) -> bool:
    """Whether a group is over the limit, and neither the verdict nor a warning tells of it."""
    if exposure.subgroup is None or not exposure.groups_tried or report.verdict() == "fail":
        return False
    is_warned = wording.exposed_subgroup(exposure) in report.warnings
    return exposure.subgroup.leak.value > report.limit() and not is_warned


def _headline_rows(report: Audit) -> Iterator[list[str]]:
    for secret in report.secrets:
        raw = secret.leak_in(RAW)
        before = "-" if raw is None else f"{raw.value:.2f}"
        yield [f"leak of “{secret.name}” (1 is revealed)", "0", before, f"{secret.leak.value:.2f}"]
    for entry in losses.headlines(report):
        yield _task_row(report, entry)
    for service in report.services:
        if service.flips:
            yield [f"“{service.task}”, decisions changed", "", "", share(service.flips[0].flipped)]
    for secret in report.secrets:
        if secret.from_answer is not None:
            alone = f"leak of “{secret.name}” from the answer alone"
            yield [alone, "0", f"{secret.from_answer.value:.2f}", ""]
    for metric, value in list(report.fidelity.items())[: 2 if report.kind == "vector" else 1]:
        yield [label(metric), "", "", figure(value, metric)]


def _task_row(report: Audit, entry: Utility) -> list[str]:
    model = losses.model_name(report, entry.task)
    after = entry.legacy
    if after is None:
        model = "new model"
        after = entry.retrained
    figures = [figure(value, entry.metric) for value in (entry.guess, entry.raw, after)]
    return [f"“{entry.task}”, {label(entry.metric)} ({model})", *figures]


def in_full(report: Audit) -> str:
    audited = losses.what_was_audited(report)
    blocks: list[Iterable[str]] = [
        [_verdict(report), wording.reason(report), wording.SCALE, wording.threat(report)],
        [f"Warning: {warning}" for warning in report.warnings],
        *(_secret(report, secret) for secret in report.secrets),
        [f"{name}: {meaning}" for name, meaning in wording.threat_models(report).items()],
        _utility(report),
        *map(_service, report.services),
        _fidelity(report),
        _section("Do the rows look real?", losses.realism(report)),
        [f"Note: {note}" for note in report.notes],
        _section("What was audited", [f"{name}: {value}" for name, value in audited.items()]),
        [wording.CAVEAT],
    ]
    paragraphs = ["\n".join(map(printable, block)) for block in blocks]
    return "\n\n".join(filter(None, paragraphs))


def _secret(report: Audit, secret: SecretAudit) -> Iterator[str]:
    yield f'Leak of "{secret.name}", on {secret.rows:,} records'
    rows = [[name, *map(interval, leaks)] for name, leaks in wording.by_attacker(secret).items()]
    yield from aligned([["attacker", *wording.views(secret).values()], *rows])
    yield f"  {wording.found_by(secret)}"
    if bound := wording.bound_of(report, secret):
        yield f"  {bound}"
    if dropped := wording.if_dropped(report, secret):
        yield f"  {dropped}"
    for sentence in wording.who_is_exposed(report, secret):
        yield f"  {sentence}"
    if secret.with_public:
        yield f"  With the public column released too: {secret.with_public}"
    if secret.from_answer:
        yield (
            f"  From the service's answer alone: {secret.from_answer}. "
            "No release that keeps every answer can leak less."
        )
    if secret.from_order:
        yield f"  From row order alone: {secret.from_order}"
    if proxies := wording.leaking(secret, _COLUMNS_NAMED):
        named = ", ".join(f"{proxy.column} {proxy.after:.2f}" for proxy in proxies)
        yield f"  Columns that leak most, each alone: {named}"


def _utility(report: Audit) -> Iterator[str]:
    if not report.utility:
        return
    yield "Utility"
    rows = []
    for entry in report.utility:
        values = entry.guess, entry.raw, entry.legacy, entry.retrained
        task = f"{entry.task}, {label(entry.metric)}"
        model = losses.model_name(report, entry.task)
        rows.append([task, model, *(figure(value, entry.metric) for value in values)])
    yield from aligned([["task", "model", "guessing", "raw data", "release", "retrained"], *rows])
    if note := losses.stand_in_note(report):
        yield f"  {note}"


def _service(service: ServiceAudit) -> Iterator[str]:
    if decisions := losses.decisions(service):
        yield decisions
        yield from aligned(losses.flip_table(service))
    if calibration := losses.calibration(service):
        yield f"  {calibration}"


def _fidelity(report: Audit) -> Iterator[str]:
    if report.fidelity:
        figures = [f"{label(name)} {figure(v, name)}" for name, v in report.fidelity.items()]
        yield f"Fidelity: {', '.join(figures)}"
    changed = [change for change in report.changes if change.changed]
    if most := sorted(changed, key=lambda change: -change.changed)[:_COLUMNS_NAMED]:
        named = ", ".join(f"{change.column} {change.changed:.0%}" for change in most)
        yield f"  Most changed: {named}"


def _section(title: str, lines: Sequence[str]) -> list[str]:
    return [title, *(f"  {line}" for line in lines)] if lines else []
