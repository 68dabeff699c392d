"""`drip inspect`, and what `fit` and `sweep` print: a model in words."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

from typer import Option

from drip_tf.cli.options import Model
from drip_tf.terminal import aligned, printable

if TYPE_CHECKING:
    from drip_tf.auditing.report.views import AuditReport
    from drip_tf.sanitizers.base import Sanitizer

_WEAKER_AUDIT = (
    "This model's stored audit is of the weaker kind: its attackers were retrained on a few "
    "releases. An informed attacker, who holds the model, may find far more. "
    "Measure that with `drip audit RAW RELEASE --model MODEL.drip --train FILE`."
)

Details = Annotated[
    bool, Option("--details", help="Print every rule, the search and the whole audit.")
]


def inspect(model: Model, *, details: Details = False) -> None:
    """Explain a model: its columns, its rules and its audit."""
    from drip_tf.sanitizers.loading import load

    print(describe(load(model), details=details))


def describe(sanitizer: "Sanitizer", *, details: bool = True) -> str:
    """What the model takes, what it does to it, how it was chosen, and its held-out audit."""
    from drip_tf.cli.kinds import kind_of_model

    kind = kind_of_model(sanitizer)
    blocks = [
        list(kind.describe(sanitizer)),
        list(kind.describe_rules(sanitizer, details)),
        list(_search(sanitizer)) if details else [],
    ]
    paragraphs = ["\n".join(map(printable, lines)) for lines in blocks if lines]
    paragraphs.append(held_out_audit(sanitizer, details=details))
    # The first reason is the audit's own finding.
    paragraphs += [f"Why: {printable(reason)}" for reason in sanitizer.reasons_[1:]]
    return "\n\n".join(paragraphs)


def held_out_audit(sanitizer: "Sanitizer", *, details: bool) -> str:
    report = sanitizer.audit_
    if report is None:
        return "There were too few records to hold some out, so the leak was not measured."
    heading = f"Audit on {max(secret.rows for secret in report.secrets):,} held-out records"
    if report.threat_model != "informed":
        heading = f"{_WEAKER_AUDIT}\n\n{heading}"
    return f"{heading}\n{report.summary(details=details)}"


def describe_sweep(models: Mapping[str, "Sanitizer"]) -> str:
    rows = [["model", "leak (95% interval)", "cells changed", "legacy model"]]
    for name, model in models.items():
        report = model.audit_
        assert report is not None  # a sweep refuses a table that is too small to audit
        low, high = report.leak_interval
        leak = f"{report.leak:.2f} ({low:.2f} to {high:.2f})"
        changed = f"{report.fidelity['cells_changed']:.0%}"
        rows.append([name, leak, changed, _legacy_score(report)])
    # Every point is audited on the same rows, so any report has their raw leak.
    assert report is not None
    raw = report.raw_leak
    heading = (
        f"The informed attacker on held-out rows. The raw rows leak {raw:.2f}, and guessing is 0."
    )
    return "\n".join([heading, *aligned(rows)])


def _legacy_score(report: "AuditReport") -> str:
    if not report.utility:
        return "-"
    score = report.utility[0]
    if None in (score.legacy, score.raw, score.guess):
        return "-"
    return f"{score.metric} {score.legacy:.2f} (raw {score.raw:.2f}, guessing {score.guess:.2f})"


def _search(sanitizer: "Sanitizer") -> Iterator[str]:
    points = [point if isinstance(point, dict) else vars(point) for point in sanitizer.search_]
    if not points:
        return
    rows = [[key.replace("lambda1", "λ1").replace("_", " ") for key in points[0]]]
    for point in points:
        rows.append(["-" if value is None else f"{value:.3g}" for value in point.values()])
    yield "Tried in the search"
    yield from aligned(rows)
