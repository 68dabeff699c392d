"""The commands: parse, hand the work to `drip_tf.jobs`, print."""

import itertools
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from drip_tf import __version__
from drip_tf.cli import options as shared
from drip_tf.cli.console import LIMIT_NOT_SHOWN, tell
from drip_tf.cli.options import IMAGES, TABLES, VECTORS, argument, option, reads_tables

if TYPE_CHECKING:
    from drip_tf.io.tables.options import ReadOptions

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class ExportFormat(StrEnum):
    ONNX = "onnx"
    LITERT = "litert"


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"drip {__version__}")
        raise typer.Exit


@app.callback(
    epilog="Exit status: 0 done, 2 bad input or usage, 3 a leak limit was not shown to hold."
)
def drip(
    version: Annotated[
        bool, option("Print the version.", None, None, "--version", callback=_print_version)
    ] = False,
) -> None:
    """Rewrite data so that an existing model still works on it, but a private attribute cannot be inferred."""


@app.command()
@reads_tables
def fit(
    data: shared.Data,
    *,
    private: shared.Private,
    output: Annotated[Path, option("The model to write.", "MODEL.drip", None, "--output", "-o")],
    public: shared.Public = None,
    max_leak: Annotated[
        float | None, option("The leak to stay under: 0 is guessing, 1 is revealed.", "X")
    ] = None,
    lambda1: Annotated[
        float | None, option("The weight of privacy, instead of a search for it.", "X", min=0)
    ] = None,
    method: shared.Method = None,
    steps: shared.Steps = None,
    seed: shared.TrainingSeed = None,
    keep: shared.Keep = None,
    drop: shared.Drop = None,
    fill: shared.Fill = None,
    labels: shared.Labels = None,
    preset: Annotated[
        str | None, option("cpu, paper (for a GPU) or quick (a smoke run).", "NAME", IMAGES)
    ] = None,
    features: shared.Features = None,
    size: Annotated[
        int | None, option("Scale images to this many pixels square.", "N", IMAGES, min=1)
    ] = None,
    skip_unreadable: shared.SkipUnreadable = False,
    groups: Annotated[
        str | None, option("The array that says whose each vector is.", "NAME", VECTORS)
    ] = None,
    rank: Annotated[int | None, option("How many directions to keep.", "N", VECTORS, min=1)] = None,
    reading: "ReadOptions",
) -> None:
    """Train a sanitizer, and audit it on held-out records."""
    from drip_tf.jobs.describing import held_out_audit
    from drip_tf.jobs.fitting import FitSettings, fit_model, missed_limit

    settings = FitSettings(
        private=tuple(private),
        public=public,
        max_leak=max_leak,
        lambda1=lambda1,
        method=method,
        steps=steps,
        seed=seed,
        reading=reading,
        keep=tuple(keep or ()),
        drop=tuple(drop or ()),
        fill=tuple(fill or ()),
        labels=labels,
        preset=preset,
        features=features,
        size=size,
        skip_unreadable=skip_unreadable,
        groups=groups,
        rank=rank,
    )
    sanitizer = fit_model(data, output, settings)
    print(f"{held_out_audit(sanitizer)}\n\nWrote {output}")
    if missed_limit(sanitizer, settings):
        tell(
            "not shown",
            f"the leak is not shown to be under the limit. {output} is the best model that was found.",
        )
        raise typer.Exit(LIMIT_NOT_SHOWN)


@app.command()
@reads_tables
def apply(
    model: shared.Model,
    data: shared.Data,
    *,
    output: Annotated[Path, option("The release to write.", "OUT", None, "--output", "-o")],
    seed: Annotated[
        int | None, option("Makes the release repeatable. Keep it secret.", "N", min=0)
    ] = None,
    shuffle: Annotated[
        bool, option("Put the records in random order.", None, None, "--shuffle")
    ] = False,
    map_file: Annotated[
        Path | None, option("Write which record went where, for audit.", "FILE", None, "--map")
    ] = None,
    exact: Annotated[
        bool, option("Leave text that looks like a formula as it is.", None, TABLES, "--exact")
    ] = False,
    scheduler: Annotated[
        str | None, option("Run a folder of tables on this Dask cluster.", "ADDRESS", TABLES)
    ] = None,
    keep_names: Annotated[
        bool, option("Keep file names, which can leak.", None, IMAGES, "--keep-names")
    ] = False,
    skip_unreadable: shared.SkipUnreadable = False,
    reading: "ReadOptions",
) -> None:
    """Write a sanitized release, in the input's own format."""
    from drip_tf.jobs.applying import ApplySettings, apply_model

    settings = ApplySettings(
        seed=seed,
        shuffle=shuffle,
        map_file=map_file,
        reading=reading,
        exact=exact,
        scheduler=scheduler,
        keep_names=keep_names,
        skip_unreadable=skip_unreadable,
    )
    count = apply_model(model, data, output, settings)
    print(f"Wrote {count:,} record{'s' * (count != 1)} to {output}")


@app.command()
@reads_tables
def audit(
    raw: Annotated[Path, argument("RAW", "The raw data, with the private columns.")],
    sanitized: Annotated[Path, argument("SANITIZED", "Its release, by DRIP or any other tool.")],
    *,
    private: shared.Private,
    public: shared.Public = None,
    max_leak: Annotated[
        float | None, option("Exit with 3 unless the leak is shown to be under this.", "X")
    ] = None,
    map_file: Annotated[
        Path | None, option("The map that `drip apply` wrote.", "FILE", None, "--map")
    ] = None,
    groups: Annotated[
        str | None, option("The column or array that says whose each record is.", "NAME")
    ] = None,
    json: Annotated[Path | None, option("Write the report as JSON.", "FILE")] = None,
    html: Annotated[Path | None, option("Write the report as one offline page.", "FILE")] = None,
    labels: shared.Labels = None,
    features: shared.Features = None,
    skip_unreadable: shared.SkipUnreadable = False,
    reading: "ReadOptions",
) -> None:
    """Set fresh attackers on a release, and report leak and utility."""
    from drip_tf.jobs.auditing import AuditSettings, audit_files

    settings = AuditSettings(
        private=tuple(private),
        public=public,
        max_leak=max_leak,
        map_file=map_file,
        groups=groups,
        json=json,
        html=html,
        reading=reading,
        labels=labels,
        features=features,
        skip_unreadable=skip_unreadable,
    )
    report = audit_files(raw, sanitized, settings)
    print(report.summary())
    for path in filter(None, (json, html)):
        print(f"Wrote {path}")
    if max_leak is not None and report.verdict() != "pass":
        tell(
            "not shown",
            f"the leak is not shown to be under {max_leak:g}. The verdict is {report.verdict()}.",
        )
        raise typer.Exit(LIMIT_NOT_SHOWN)


@app.command()
@reads_tables
def sweep(
    data: Annotated[Path, argument("DATA", "A table (CSV, TSV, Parquet, xlsx).")],
    *,
    private: shared.Private,
    output: Annotated[
        Path, option("A new folder for the models and the plot.", "DIR", None, "--output", "-o")
    ],
    public: shared.Public = None,
    method: shared.Method = None,
    steps: shared.Steps = None,
    seed: shared.TrainingSeed = None,
    keep: shared.Keep = None,
    drop: shared.Drop = None,
    fill: shared.Fill = None,
    reading: "ReadOptions",
) -> None:
    """Draw privacy against utility, with a model for each point."""
    from drip_tf.jobs.describing import describe_sweep
    from drip_tf.jobs.fitting import FitSettings, sweep_models

    settings = FitSettings(
        private=tuple(private),
        public=public,
        method=method,
        steps=steps,
        seed=seed,
        reading=reading,
        keep=tuple(keep or ()),
        drop=tuple(drop or ()),
        fill=tuple(fill or ()),
    )
    print(describe_sweep(sweep_models(data, output, settings)))
    print(f"\nWrote the models, sweep.png and sweep.json to {output}")


@app.command()
def inspect(model: shared.Model) -> None:
    """Explain a model: its columns, its search and its audit."""
    from drip_tf.jobs.describing import describe
    from drip_tf.sanitizers.loading import load

    print(describe(load(model)))


@app.command()
def export(
    model: shared.Model,
    *,
    format: Annotated[ExportFormat, option("onnx or litert.", "FORMAT", case_sensitive=False)],
    output: Annotated[Path, option("The file to write.", "FILE", None, "--output", "-o")],
) -> None:
    """Write a model as f(raw, noise), to run without DRIP."""
    from drip_tf import export as exporting
    from drip_tf.io.atomic import check_output
    from drip_tf.sanitizers.loading import load

    for path in (output, exporting.description_path(output)):
        check_output(path, inputs=[model])
    description = exporting.export(load(model), output, format=format.value)
    print(f"Wrote {output}, and its encoding to {description}")


@app.command()
def demo(
    *,
    output: Annotated[
        Path | None, option("A new folder; drip-demo if not given.", "DIR", None, "--output", "-o")
    ] = None,
    steps: shared.Steps = None,
) -> None:
    """Fit, apply and audit on the embedded German credit data."""
    from drip_tf.jobs.demo import run_demo

    names = (
        Path("drip-demo" if number == 1 else f"drip-demo-{number}") for number in itertools.count(1)
    )
    folder = output or next(name for name in names if not name.exists())
    print(
        "Hiding the age of 1,000 loan applicants, so that a credit model still works on their records.\n"
    )
    report = run_demo(
        folder, steps=steps, announce=lambda command: print(f"$ {command}", flush=True)
    )
    print(
        f"\n{report.summary()}\n\nThe files are in {folder}. Open {folder / 'report.html'} in a browser."
    )
