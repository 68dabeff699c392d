"""What `fit` tells the user: why a limit was not shown to hold, and that it will take long."""

from collections.abc import Iterator

import pandas as pd

from drip_tf.auditing.proxies import column_leaks
from drip_tf.auditing.report.views import AuditReport
from drip_tf.errors import notice
from drip_tf.sanitizers.image.labels import FEWEST_FOR_AUDIT, LabelledImages, classes_of
from drip_tf.sanitizers.image.presets import Preset

_CHANCE_TIE = 2.5  # over √images: a leak that an unrelated label seldom reaches by luck
# Processor seconds for one renderer step of the "paper" preset, with its share of the reader's.
# Measured on 64 × 64 colour images, in float32, on one core of an AMD EPYC.
_PAPER_STEP_SECONDS = 1.1
_PAPER_STEP_PIXELS = 64 * 64


def why_not_shown(report: AuditReport | None, data: LabelledImages, limit: float) -> Iterator[str]:
    if report is None:
        yield (
            f"too few images: with under {FEWEST_FOR_AUDIT}, "
            "none were held out to measure the leak."
        )
        return
    if report.verdict() == "pass":
        return
    low, high = report.leak_interval
    found = f"the leak on held-out images is {report.leak:.2f} ({low:.2f} to {high:.2f})"
    if report.verdict() == "inconclusive":
        yield (
            f"too few images to prove a leak under {limit:g}: {found}. "
            f"About {report.rows_needed():,} would settle it."
        )
    else:
        yield (
            f"{found}, which is over the limit of {limit:g}. "
            "Fit on more images, or with a larger --lambda1."
        )
    yield from _ties_to_the_task(data, limit)


def _ties_to_the_task(data: LabelledImages, limit: float) -> Iterator[str]:
    if data.task is None:
        return
    shown = pd.DataFrame({"public": classes_of(data.task)})
    for secret in data.secrets:
        tie = column_leaks(shown, secret)["public"]
        if tie > limit + _CHANCE_TIE / len(secret) ** 0.5:
            yield (
                f'the public label "{data.task.name}" is tied to "{secret.name}" (leak {tie:.2f} '
                "by itself), and a release shows it. Fit without it, or raise --max-leak."
            )


def warn_without_gpu(paper: Preset, height: int, width: int) -> None:
    """Say how long the "paper" preset will take, if it has to run on the processor."""
    from drip_tf.backend import tf

    if tf.config.get_visible_devices("GPU"):
        return
    step_seconds = _PAPER_STEP_SECONDS * height * width / _PAPER_STEP_PIXELS
    minutes = paper.renderer_steps * step_seconds / 60
    duration = f"{minutes / 60:.0f} hours" if minutes >= 90 else f"{max(minutes, 1):.0f} minute(s)"
    notice(
        f'TensorFlow finds no GPU, so the preset "paper" will take roughly {duration} of processor '
        'time, shared among the cores. Use the preset "cpu", or install the extra "gpu".'
    )
