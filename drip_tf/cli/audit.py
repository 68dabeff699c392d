"""`drip audit`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from drip_tf.cli.console import exit_as_not_shown
from drip_tf.cli.options import AuditOptions, argument, with_options
from drip_tf.errors import DripError

if TYPE_CHECKING:
    from drip_tf.auditing.report.views import AuditReport
    from drip_tf.cli.kinds import DataKind
    from drip_tf.sanitizers.base import Sanitizer


@with_options
def audit(
    raw: Annotated[Path, argument("RAW", "The raw data, with the private columns.")],
    sanitized: Annotated[Path, argument("SANITIZED", "Its release, by DRIP or any other tool.")],
    *,
    options: AuditOptions,
) -> None:
    """Set fresh attackers on a release, and report leak and utility."""
    report = audit_files(raw, sanitized, options)
    print(report.summary(details=options.details))
    if not (options.details or options.json or options.html):
        print("For the whole audit, add --details, or --html FILE for a page.")
    for path in filter(None, (options.json, options.html, options.changes)):
        print(f"Wrote {path}")
    if options.max_leak is not None and report.verdict() != "pass":
        exit_as_not_shown(
            f"the leak is not shown to be under {options.max_leak:g}. "
            f"The verdict is {report.verdict()}."
        )


def audit_files(raw: Path, release: Path, options: AuditOptions) -> "AuditReport":
    """Audit, and write the reports that were asked for."""
    from drip_tf.auditing.report.data import check_limit, check_threat
    from drip_tf.cli.kinds import is_release_of_vectors, kind_of_data

    as_vectors = is_release_of_vectors(release, options.groups)
    kind = kind_of_data(raw, lists_are_vectors=as_vectors)
    found = kind_of_data(release, lists_are_vectors=as_vectors and kind.name == "vector")
    if found is not kind:
        raise DripError(
            f"{raw} is {kind.noun}, but {release} is {found.noun}. "
            "Give the release of this raw data."
        )
    check_limit(options.max_leak)
    check_threat(options.threat)
    files = {
        "raw": raw,
        "release": release,
        "labels": options.labels,
        "map": options.map_file,
        "model": options.model,
        "training": options.train,
        "training labels": options.train_labels,
        "service": options.legacy,
    }
    inputs = {role: path for role, path in files.items() if path is not None}
    _check_reports(options, list(inputs.values()))
    options.check_for(kind.name, kind.noun)
    report = kind.audit(raw, release, _sanitizer(kind, options), options)
    report = replace(_with_hashes_of(report, inputs), required_threat=options.threat)
    if options.json:
        report.to_json(options.json)
    if options.html:
        report.to_html(options.html)
    return report


def _sanitizer(kind: "DataKind[Any]", options: AuditOptions) -> "Sanitizer | None":
    from drip_tf.cli.kinds import kind_of_data, kind_of_model
    from drip_tf.sanitizers.loading import load

    if options.model is None:
        if options.train is not None:
            raise DripError(
                "--train serves the attacker who holds the sanitizer. Give --model too."
            )
        return None
    sanitizer = load(options.model)
    if kind_of_model(sanitizer) is not kind:
        raise DripError(
            f"{options.model} sanitizes {kind_of_model(sanitizer).noun}, but the raw data is "
            f"{kind.noun}. Give the model that made the release."
        )
    train = options.train
    if train and kind_of_data(train, lists_are_vectors=kind.name == "vector") is not kind:
        raise DripError(f"{options.train} is not {kind.noun}. Give data of the raw data's kind.")
    return sanitizer


def _with_hashes_of(report: "AuditReport", files: dict[str, Path]) -> "AuditReport":
    """Those of the files and not of their values, so that `sha256sum` can confirm them."""
    from drip_tf.auditing.provenance import sha256_of

    assert report.provenance is not None
    hashes = {role: str(sha256_of(path)) for role, path in files.items()}
    return replace(report, provenance=replace(report.provenance, sha256=hashes))


def _check_reports(options: AuditOptions, inputs: list[Path]) -> None:
    from drip_tf.io.atomic import check_output

    reports = {"--json": options.json, "--html": options.html, "--changes": options.changes}
    taken: dict[Path, str] = {}
    for flag, path in reports.items():
        if path is None:
            continue
        check_output(path, inputs=inputs)
        if (other := taken.setdefault(path.resolve(), flag)) != flag:
            raise DripError(
                f"{other} and {flag} cannot both be {path}. Choose another path for one."
            )
    if options.changes is not None and options.legacy is None:
        raise DripError(
            "--changes lists the decisions of the real service, which a stand-in does not know. "
            "Give --legacy too."
        )
