"""`drip audit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from drip_tf.cli import options as shared
from drip_tf.cli.console import exit_as_not_shown
from drip_tf.cli.options import IMAGES, TABLES, argument, option
from drip_tf.cli.reading import reads_tables

if TYPE_CHECKING:
    from drip_tf.data.notation.options import ReadOptions

Raw = Annotated[Path, argument("RAW", "The raw data, with the private columns.")]
Sanitized = Annotated[Path, argument("SANITIZED", "Its release, by DRIP or any other tool.")]
MaxLeak = Annotated[
    float | None, option("Exit with 3 unless the leak is shown to be under this.", "X")
]
Map = Annotated[Path | None, option("The map that `drip apply` wrote.", "FILE", flag="--map")]
Groups = Annotated[
    str | None, option("The column or array that says whose each record is.", "NAME")
]
Model = Annotated[
    Path | None, option("The sanitizer, for the informed attacker, who finds more.", "MODEL.drip")
]
Train = Annotated[
    Path | None, option("Labelled raw records of other people, for that attacker.", "DATA")
]
TrainLabels = Annotated[Path | None, option("The labels of --train.", "FILE.csv", panel=IMAGES)]
Legacy = Annotated[Path | None, option("The service's real model.", "FILE.onnx", panel=TABLES)]
Threshold = Annotated[
    float | None, option("The score from which the service says yes.", "X", panel=TABLES)
]
Json = Annotated[Path | None, option("Write the report as JSON.", "FILE")]
Html = Annotated[Path | None, option("Write the report as one offline page.", "FILE")]


@reads_tables
def audit(
    raw: Raw,
    sanitized: Sanitized,
    *,
    private: shared.Private,
    public: shared.Public = None,
    max_leak: MaxLeak = None,
    model: Model = None,
    train: Train = None,
    map_file: Map = None,
    groups: Groups = None,
    json: Json = None,
    html: Html = None,
    legacy: Legacy = None,
    threshold: Threshold = None,
    labels: shared.Labels = None,
    train_labels: TrainLabels = None,
    features: shared.Features = None,
    skip_unreadable: shared.SkipUnreadable = False,
    reading: "ReadOptions",
) -> None:
    """Set fresh attackers on a release, and report leak and utility."""
    from drip_tf.jobs.auditing import audit_files
    from drip_tf.jobs.settings import AuditSettings

    settings = AuditSettings(
        private=tuple(private),
        public=public,
        max_leak=max_leak,
        map_file=map_file,
        groups=groups,
        model=model,
        train=train,
        train_labels=train_labels,
        legacy=legacy,
        threshold=threshold,
        json=json,
        html=html,
        reading=reading,
        labels=labels,
        features=features,
        skip_unreadable=skip_unreadable,
    )
    report = audit_files(raw, sanitized, settings)
    print(report.summary())
    for path in (json, html):
        if path is not None:
            print(f"Wrote {path}")
    if max_leak is not None and report.verdict() != "pass":
        exit_as_not_shown(
            f"the leak is not shown to be under {max_leak:g}. The verdict is {report.verdict()}."
        )
