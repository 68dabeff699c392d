"""`drip audit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from drip_tf.auditing import AuditReport, check_limit, sha256_of
from drip_tf.errors import DripError
from drip_tf.io.atomic import check_output
from drip_tf.jobs.job import Job
from drip_tf.jobs.kinds import job_for_data, job_for_model
from drip_tf.jobs.settings import AuditSettings
from drip_tf.sanitizers.base import Sanitizer
from drip_tf.sanitizers.loading import load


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
    files = {
        "raw": raw,
        "release": release,
        "labels": settings.labels,
        "map": settings.map_file,
        "model": settings.model,
        "training": settings.train,
        "training labels": settings.train_labels,
        "service": settings.legacy,
    }
    inputs = {role: path for role, path in files.items() if path is not None}
    _check_reports(settings, list(inputs.values()))
    job.check_options(settings)
    report = job.audit(raw, release, _sanitizer(job, settings), settings)
    report = _with_hashes_of(report, inputs)
    if settings.json:
        report.to_json(settings.json)
    if settings.html:
        report.to_html(settings.html)
    return report


def _sanitizer(job: Job[Any], settings: AuditSettings) -> Sanitizer | None:
    if settings.model is None:
        if settings.train is not None:
            raise DripError(
                "--train serves the attacker who holds the sanitizer. Give --model too."
            )
        return None
    sanitizer = load(settings.model)
    if job_for_model(sanitizer) is not job:
        raise DripError(
            f"{settings.model} sanitizes {job_for_model(sanitizer).noun}, but the raw data is "
            f"{job.noun}. Give the model that made the release."
        )
    if settings.train is not None and job_for_data(settings.train) is not job:
        raise DripError(f"{settings.train} is not {job.noun}. Give data of the raw data's kind.")
    return sanitizer


def _with_hashes_of(report: AuditReport, files: dict[str, Path]) -> AuditReport:
    """Those of the files and not of their values, so that `sha256sum` can confirm them."""
    assert report.provenance is not None
    hashes = {role: str(sha256_of(path)) for role, path in files.items()}
    return replace(report, provenance=replace(report.provenance, sha256=hashes))


def _check_reports(settings: AuditSettings, inputs: list[Path]) -> None:
    for path in (settings.json, settings.html):
        if path is not None:
            check_output(path, inputs=inputs)
    if settings.json and settings.html and settings.json.resolve() == settings.html.resolve():
        raise DripError(
            f"--json and --html cannot both be {settings.json}. Choose another path for one."
        )
