"""`drip apply`."""

from pathlib import Path

from drip_tf.errors import DripError, notice
from drip_tf.jobs.kinds import job_for_data, job_for_model
from drip_tf.jobs.settings import ApplySettings
from drip_tf.sanitizers.loading import load


def apply_model(model: Path, data: Path, output: Path, settings: ApplySettings) -> int:
    """Write the release, and return the number of its records."""
    sanitizer = load(model)
    job = job_for_model(sanitizer)
    found = job_for_data(data)
    if found is not job:
        raise DripError(
            f"{model} sanitizes {job.noun}, but {data} is {found.noun}. Fit a model on such data."
        )
    job.check_options(settings)
    if settings.seed is not None:
        notice(
            "The seed is a key: whoever knows or guesses it knows the noise. "
            "Keep it secret, or leave --seed out."
        )
    count = job.apply(sanitizer, model, data, output, settings)
    if settings.map_file is not None:
        notice(
            f"{settings.map_file} links the release to the raw records. Keep it with the raw data."
        )
    return count
