"""`drip fit` and `drip sweep`."""

import shlex
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from drip_tf.cli.console import exit_as_not_shown
from drip_tf.cli.inspect import describe_sweep, held_out_audit
from drip_tf.cli.options import (
    Data,
    FitOptions,
    SweepOptions,
    argument,
    output_option,
    with_options,
)
from drip_tf.errors import AuditWarning, DripError, notice

if TYPE_CHECKING:
    from drip_tf.sanitizers.base import Sanitizer

_SMALLEST_CHECKPOINT = 1024  # bytes; a folder with less holds no weights
_LONGEST_NAME = 200  # leaves room for the ending within a file system's 255 characters


@with_options
def fit(
    data: Data,
    *,
    output: Annotated[
        Path, output_option("The model to write. Its key goes beside it.", "MODEL.drip")
    ],
    options: FitOptions,
) -> None:
    """Train a sanitizer, and audit it on held-out records."""
    sanitizer = fit_model(data, output, options)
    print(held_out_audit(sanitizer, details=options.details))
    print(f"\nWrote {output}, and its key {output}.key. Keep the key secret.")
    report = sanitizer.audit_
    if sanitizer.limit_ is not None and report is not None and report.is_over(sanitizer.limit_):
        exit_as_not_shown(
            f"{output} is the best model that was found, but it is over the limit and will not "
            "release. To accept its leak, give `drip apply` a --max-leak above it."
        )
    if options.max_leak is not None and (report is None or report.verdict() != "pass"):
        exit_as_not_shown(
            "the leak is not shown to be under the limit. "
            f"{output} is the best model that was found."
        )
    model = shlex.quote(str(output))
    more = "" if options.details else f" For the whole audit, `drip inspect {model} --details`."
    print(f"Next, `drip apply {model} DATA -o OUT`.{more}")


@with_options
def sweep(
    data: Annotated[Path, argument("DATA", "A table (CSV, TSV, JSON Lines, Parquet, xlsx).")],
    *,
    output: Annotated[Path, output_option("A new folder for the models and the plot.", "DIR")],
    options: SweepOptions,
) -> None:
    """Draw privacy against utility, with a model for each point."""
    from drip_tf.cli.kinds import kind_of_data, table
    from drip_tf.io.atomic import check_output

    if (kind := kind_of_data(data)) is not table.KIND:
        raise DripError(
            f"a sweep takes a table, and {data} is {kind.noun}. Run `drip fit` for each setting."
        )
    check_output(output, inputs=[data], folder=True)
    with _checkpoint_beside(output) as checkpoint:
        models = table.sweep(data, output, options, checkpoint)
    print(describe_sweep(models))
    print(f"\nWrote the models, sweep.png and sweep.json to {output}")


def fit_model(data: Path, output: Path, options: FitOptions) -> "Sanitizer":
    """Fit the sanitizer for the kind of data, and save it whether or not it meets its limit.

    What its audit found is left for the caller to print.
    """
    from drip_tf.auditing.report.data import check_limit
    from drip_tf.cli.kinds import kind_of_data
    from drip_tf.io.atomic import check_output
    from drip_tf.noise import check_key
    from drip_tf.sanitizers.keys import key_path, read_key
    from drip_tf.sanitizers.settings import check_one_dial

    kind = kind_of_data(data, lists_are_vectors=not (options.keep or options.drop or options.fill))
    options.check_for(kind.name, kind.noun)
    check_limit(options.max_leak)
    check_one_dial(options.max_leak, options.lambda1)
    inputs = [path for path in (data, options.labels, options.legacy) if path is not None]
    check_output(output, inputs=inputs)
    if key_path(output).exists():  # it is going to be used, so a bad one is refused before training
        check_key(read_key(key_path(output)), str(key_path(output)))
    without_repeats = warnings.catch_warnings(action="ignore", category=AuditWarning)
    with _checkpoint_beside(output) as checkpoint, without_repeats:
        sanitizer = kind.fit(data, options, checkpoint)
        sanitizer.save(output)
    return sanitizer


@contextmanager
def _checkpoint_beside(output: Path) -> Iterator[Path]:
    """A hidden folder that outlives the block only if it is cut short after training began."""
    from drip_tf.io.atomic import private_folder

    target = output.resolve()
    folder = target.with_name(f".{target.name[:_LONGEST_NAME]}.checkpoint")
    if folder.is_dir():
        notice(f"Resuming the interrupted run in {folder}. Remove that folder to start anew.")
        folder.chmod(0o700)
    try:
        private_folder(folder)
        yield folder
    except BaseException as error:
        size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        if size < _SMALLEST_CHECKPOINT:
            shutil.rmtree(folder, ignore_errors=True)
        else:
            error.add_note("The same command resumes where it stopped.")
        raise
    shutil.rmtree(folder, ignore_errors=True)
