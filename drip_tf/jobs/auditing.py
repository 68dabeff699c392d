"""`drip audit`."""

from pathlib import Path

from drip_tf.auditing import AuditReport, check_limit
from drip_tf.errors import DripError
from drip_tf.io.atomic import check_output
from drip_tf.jobs.kinds import job_for_data
from drip_tf.jobs.settings import AuditSettings


def audit_files(raw: Path, release: Path, settings: AuditSettings) -> AuditReport:
    """Audit, and write the reports that were asked for."""
    job = job_for_data(raw)
    found = job_for_data(release)
    if found is not job:
        raise DripError(
            f"{raw} is {job.noun}, but {release} is {found.noun}. "
            "Give the release of this raw data."
        )
    check_limit(settings.max_leak)
    inputs = [path for path in (raw, release, settings.map_file, settings.labels) if path]
    _check_reports(settings, inputs)
    job.check_options(settings)
    report = job.audit(raw, release, settings)
    if settings.json:
        report.to_json(settings.json)
    if settings.html:
        report.to_html(settings.html)
    return report


def _check_reports(settings: AuditSettings, inputs: list[Path]) -> None:
    for path in (settings.json, settings.html):
        if path is not None:
            check_output(path, inputs=inputs)
    if settings.json and settings.html and settings.json.resolve() == settings.html.resolve():
        raise DripError(
            f"--json and --html cannot both be {settings.json}. Choose another path for one."
        )
