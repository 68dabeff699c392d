"""`drip fit` and `drip sweep`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from drip_tf.auditing import check_limit
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import check_output, private_folder
from drip_tf.jobs.job import Job
from drip_tf.jobs.kinds import job_for_data, job_for_model
from drip_tf.jobs.settings import FitSettings
from drip_tf.sanitizers.base import Sanitizer
from drip_tf.sanitizers.settings import check_one_dial

_SMALLEST_CHECKPOINT = 1024  # bytes; a folder with less holds no weights
_LONGEST_NAME = 200  # leaves room for the ending within a file system's 255 characters


def fit_model(data: Path, output: Path, settings: FitSettings) -> Sanitizer:
    """Fit the sanitizer for the kind of data, and save it whether or not it meets its limit."""
    job = _checked_job(data, settings)
    inputs = [path for path in (data, settings.labels, settings.legacy) if path is not None]
    check_output(output, inputs=inputs)
    with _checkpoint_beside(output) as checkpoint:
        sanitizer = job.fit(data, settings, checkpoint)
        sanitizer.save(output)
    return sanitizer


def missed_limit(sanitizer: Sanitizer, settings: FitSettings) -> bool:
    """A user's limit has to be shown to hold. The default aim is missed only by a clear fail."""
    verdict = None if sanitizer.audit_ is None else sanitizer.audit_.verdict()
    if settings.max_leak is not None:
        return verdict != "pass"
    aimed = settings.lambda1 is None and job_for_model(sanitizer).aims_by_default
    return aimed and verdict == "fail"


def sweep_models(data: Path, output: Path, settings: FitSettings) -> dict[str, Sanitizer]:
    """One saved model for each of several λ1, by file name."""
    job = _checked_job(data, settings)
    if job.sweep is None:
        raise DripError(
            f"a sweep takes a table, and {data} is {job.noun}. Run `drip fit` for each setting."
        )
    check_output(output, inputs=[data], folder=True)
    with _checkpoint_beside(output) as checkpoint:
        return job.sweep(data, output, settings, checkpoint)


def _checked_job(data: Path, settings: FitSettings) -> Job[Any]:
    job = job_for_data(data)
    job.check_options(settings)
    check_limit(settings.max_leak)
    check_one_dial(settings.max_leak, settings.lambda1)
    return job


@contextmanager
def _checkpoint_beside(output: Path) -> Iterator[Path]:
    """A hidden folder that outlives the block only if it is cut short after training began."""
    target = output.resolve()
    folder = target.with_name(f".{target.name[:_LONGEST_NAME]}.checkpoint")
    if folder.is_dir():
        notice(f"Resuming the interrupted run in {folder}. Remove that folder to start anew.")
        folder.chmod(0o700)  # version 0.1.0 left it open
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
