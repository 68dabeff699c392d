"""What `fit` tells the user about a leak limit: why it was not shown, and what it cost."""

from drip_tf.auditing.report.views import AuditReport
from drip_tf.errors import notice


def why_not_shown(report: AuditReport | None, rank: int | None) -> tuple[str, ...]:
    if report is None:
        return ("No audit was made, so nothing shows that the limit holds.",)
    if report.verdict() == "pass":
        return ()
    if report.verdict() == "inconclusive":
        return (f"Too few vectors to tell: about {report.rows_needed():,} would settle it.",)
    return (
        f"At rank {rank}, attackers still tell the classes apart. "
        "Fit on more people, or raise the limit.",
    )


def warn_if_unusable(report: AuditReport) -> None:
    """Say so when under half of the raw vectors' true accepts are left."""
    for score in report.utility:
        if score.metric != "true_accepts" or not score.raw or score.retrained is None:
            continue
        if score.retrained < score.raw / 2:
            notice(
                f"Under this leak limit, verification accepts {score.retrained:.0%} of true pairs, "
                f"where raw vectors give {score.raw:.0%}. "
                "Raise the limit, or leave it out to keep verification."
            )
