"""`drip fit` and `drip sweep`."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from drip_tf.auditing import check_limit
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import check_output
from drip_tf.io.tables import read_table
from drip_tf.io.tables.options import Expected, Hint, ReadOptions
from drip_tf.jobs.inputs import NOUNS, expecting, kind_of, read_labels, refuse_options
from drip_tf.names import find_column
from drip_tf.sanitizers.settings import check_one_dial

_SMALLEST_CHECKPOINT = 1024  # bytes; a folder with less holds no weights


@dataclass(frozen=True, kw_only=True)
class FitSettings:
    """The command's options. None leaves the sanitizer's default."""

    private: tuple[str, ...]
    public: str | None = None
    max_leak: float | None = None
    lambda1: float | None = None
    method: str | None = None
    steps: int | None = None
    seed: int | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    keep: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    fill: tuple[str, ...] = ()
    labels: Path | None = None
    preset: str | None = None
    features: str | None = None
    size: int | None = None
    skip_unreadable: bool = False
    groups: str | None = None
    rank: int | None = None

    @property
    def targets(self) -> list[str]:
        return [*self.private, *([] if self.public is None else [self.public])]

    def given(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names if getattr(self, name) is not None}


_FOREIGN = {
    "table": ("labels", "preset", "features", "size", "skip_unreadable", "groups", "rank"),
    "image": ("keep", "drop", "fill", "groups", "rank"),
    "vector": (
        *("public", "lambda1", "steps", "reading", "keep", "drop", "fill"),
        *("labels", "preset", "features", "size", "skip_unreadable"),
    ),
}


def fit_model(data: Path, output: Path, settings: FitSettings) -> Any:
    """Fit the sanitizer for the kind of data, and save it whether or not it meets its limit."""
    kind = _checked_kind(data, settings)
    check_output(output, inputs=[data, *filter(None, [settings.labels])])
    with _checkpoint_beside(output) as checkpoint:
        shared = {"checkpoint": checkpoint, "verbose": True, "random_state": settings.seed}
        sanitizer = {"table": _fit_table, "image": _fit_images, "vector": _fit_vectors}[kind](
            data, settings, shared
        )
        sanitizer.save(output)
    return sanitizer


def missed_limit(sanitizer: Any, settings: FitSettings) -> bool:
    """A limit that the user gave has to be shown to hold. The default aim is missed only by a clear fail."""
    verdict = None if sanitizer.audit_ is None else sanitizer.audit_.verdict()
    if settings.max_leak is not None:
        return verdict != "pass"
    return verdict == "fail" and settings.lambda1 is None and sanitizer._kind != "vector"


def sweep_models(data: Path, output: Path, settings: FitSettings) -> dict[str, Any]:
    """One saved model for each of several λ1, by file name."""
    from drip_tf.sanitizers.table.sweep import sweep

    if (kind := _checked_kind(data, settings)) != "table":
        raise DripError(
            f"a sweep takes a table, and {data} is {NOUNS[kind]}. Run `drip fit` for each setting."
        )
    check_output(output, inputs=[data], folder=True)
    frame = _training_table(data, settings)
    with _checkpoint_beside(output) as checkpoint:
        shared = {"checkpoint": checkpoint, "verbose": True, "random_state": settings.seed}
        return sweep(_table_sanitizer(settings, shared), frame, output)


def _checked_kind(data: Path, settings: FitSettings) -> str:
    kind = kind_of(data)
    refuse_options(kind, **settings.given(*_FOREIGN[kind]))
    check_limit(settings.max_leak)
    check_one_dial(settings.max_leak, settings.lambda1)
    return kind


@contextmanager
def _checkpoint_beside(output: Path) -> Iterator[Path]:
    """A hidden folder that outlives the block only if it is cut short after training began."""
    target = output.resolve()
    folder = target.with_name(f".{target.name[:200]}.checkpoint")
    if folder.is_dir():
        notice(f"Resuming the interrupted run in {folder}. Remove that folder to start anew.")
    try:
        yield folder
    except BaseException as error:
        if (
            sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
            < _SMALLEST_CHECKPOINT
        ):
            shutil.rmtree(folder, ignore_errors=True)
        else:
            error.add_note("The same command resumes where it stopped.")
        raise
    shutil.rmtree(folder, ignore_errors=True)


def _training_table(data: Path, settings: FitSettings) -> pd.DataFrame:
    named = [*settings.targets, *settings.keep, *settings.fill]
    # What is dropped need not make sense, so it is not parsed.
    expected = Expected({**expecting(named).hints, **dict.fromkeys(settings.drop, Hint("text"))})
    frame = read_table(data, options=settings.reading, expected=expected, sample=True).frame
    for name in (*named, *settings.drop, *settings.reading.text):
        find_column(name, frame.columns, str(data))
    return frame


def _table_sanitizer(settings: FitSettings, shared: dict[str, Any]) -> Any:
    from drip_tf.sanitizers.table import TableSanitizer

    options = settings.given(
        "private", "public", "keep", "drop", "fill", "max_leak", "lambda1", "method", "steps"
    )
    return TableSanitizer(**options, **shared)


def _fit_table(data: Path, settings: FitSettings, shared: dict[str, Any]) -> Any:
    frame = _training_table(data, settings)
    return _table_sanitizer(settings, shared).fit(frame)


def _fit_images(data: Path, settings: FitSettings, shared: dict[str, Any]) -> Any:
    from drip_tf.io.images import read_folder
    from drip_tf.sanitizers.image import ImageSanitizer

    labels = read_labels(settings.labels, settings.targets, settings.reading)
    folder = read_folder(
        data,
        labels=labels,
        side=settings.size,
        skip_unreadable=settings.skip_unreadable,
        verbose=True,
    )
    assert folder.labels is not None
    for name in settings.targets:
        find_column(name, folder.labels.columns, "the labels, besides the file names")
    sanitizer = ImageSanitizer(
        **settings.given("preset", "features", "max_leak", "lambda1", "method", "steps"), **shared
    )
    public = None if settings.public is None else folder.labels[settings.public]
    return sanitizer.fit(
        folder.pixels, private=folder.labels[list(settings.private)], public=public
    )


def _fit_vectors(data: Path, settings: FitSettings, shared: dict[str, Any]) -> Any:
    from drip_tf.io.vectors import read_vectors
    from drip_tf.sanitizers.vector import VectorSanitizer

    vectors, arrays = read_vectors(
        data, labels=[*settings.private, *filter(None, [settings.groups])]
    )
    sanitizer = VectorSanitizer(**settings.given("max_leak", "method", "rank"), **shared)
    private = {name: arrays[name] for name in settings.private}
    sanitizer.fit(
        vectors,
        private=private,
        groups=None if settings.groups is None else arrays[settings.groups],
    )
    for reason in sanitizer.reasons_:
        notice(reason)
    return sanitizer
