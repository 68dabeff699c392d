"""The way of images through `fit`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from drip_tf.auditing.arrays import audit_held_out
from drip_tf.auditing.images.kind import Images
from drip_tf.auditing.report.views import AuditReport
from drip_tf.backend import keras, tf
from drip_tf.data.dataset import Dataset
from drip_tf.data.images import MOST_CLASSES, as_pixels, targets
from drip_tf.data.labels import Label
from drip_tf.data.service import Service
from drip_tf.errors import DripError, notice
from drip_tf.names import option
from drip_tf.networks.image_recipe import ImageBlend
from drip_tf.sanitizers.arrays import ArrayNoise, people_named
from drip_tf.sanitizers.fitting import Fitting, labelled_array
from drip_tf.sanitizers.image.classes import ClassMixing
from drip_tf.sanitizers.image.dial import CodeLeak, Dial
from drip_tf.sanitizers.image.framing import Framing
from drip_tf.sanitizers.image.mechanism import ImageMechanism
from drip_tf.sanitizers.image.presets import PRESETS, Preset
from drip_tf.sanitizers.image.recipe import Recipe
from drip_tf.sanitizers.image.release import draws_for, release_with
from drip_tf.sanitizers.image.task import ImageTask

_FEWEST_IMAGES = 32  # one batch
_FEWEST_TO_SEARCH = 500  # people, of whom 50 then steer the search
_AUDITED = 0.2  # of the people, and half as many steer the search
_MOST_AUDITED = 3000  # images
_MOST_ATTACKED = 7000  # images that the audit's attackers learn from
_FEW_CHANGED = 0.01  # of the classes, which is not worth a notice
_LITTLE_HELD = 0.1
# Processor seconds for one renderer step of the "paper" preset, with its share of the reader's.
# Measured on 64 × 64 colour images, in float32, on one core of an AMD EPYC.
_PAPER_STEP_SECONDS = 1.1
_PAPER_STEP_PIXELS = 64 * 64


@dataclass(frozen=True)
class ImageSettings:
    preset: Preset
    method: str
    lambda1: float | None
    features: str
    checkpoint: Path | None


@dataclass(frozen=True)
class FittedImages:
    mechanism: ImageMechanism
    hold: float = 1.0
    changed: float = 0.0  # the share of images that are released in another class
    tried: list[CodeLeak] = field(default_factory=list)


def read_images(
    given: Any, private: Any, public: Any, groups: Any, legacy: Any, threshold: float | None
) -> tuple[Dataset, Service | None]:
    """The images that have every label, and the user's model. Others are left out with a notice."""
    data = labelled_array(
        as_pixels(given), None, private=private, public=public, groups=groups, noun="image"
    )
    known = np.all([label.known for label in (*data.private, *data.public)], axis=0)
    if known.sum() < _FEWEST_IMAGES:
        raise DripError(
            f"{known.sum()} labelled images are too few. "
            f"Give {_FEWEST_IMAGES} at least, and thousands if you can."
        )
    for label in (*data.private, *data.public):
        _check_label(label[known])
    service = None
    if legacy is not None:
        task = next(iter(data.public), None)
        service = Service.of(legacy, np.asarray(given), task=task, threshold=threshold)
    if known.all():
        return data, service
    notice(f"{np.sum(~known):,} image(s) lack a label, and are left out of training and the audit.")
    return data.take(np.flatnonzero(known)), service


def _check_label(label: Label) -> None:
    if len(label.classes or ()) > MOST_CLASSES:
        raise DripError(
            f'"{label.name}" has over {MOST_CLASSES} classes, like an identifier. Merge rare ones.'
        )
    if not np.ptp(label.values):
        raise DripError(
            f'"{label.name}" is the same for all fully labelled images. Label more of them.'
        )


class ImageFitting(Fitting[FittedImages]):
    noun = "image"
    fewest_for_audit = 150  # of whom 30 are held out

    def __init__(
        self,
        data: Dataset,
        service: Service | None,
        settings: ImageSettings,
        *,
        seed: int,
        verbose: bool,
    ) -> None:
        self.service = service
        self.settings = settings
        super().__init__(data, seed=seed, verbose=verbose)
        self.taught = data.take(self.training)
        self.framing = Framing.learn(self.taught.records, self.generator)
        task = None
        if service is not None:
            task = ImageTask.of_service(service, self.taught.records, seed)
        elif data.public:
            task = ImageTask.of_label(self.taught.public[0])
        self.recipe = Recipe(
            images=self.taught.records,
            private=[targets(secret) for secret in self.taught.private],
            public=None if task is None else task.classes,
            preset=settings.preset,
            method=settings.method,
            features=settings.features,
            checkpoint=settings.checkpoint,
            verbose=verbose,
            seed=seed,
            service=None if task is None else task.service,
        )

    def train(self) -> FittedImages:
        assert self.settings.lambda1 is not None
        lambda1 = float(self.settings.lambda1)
        classes = self._start()
        return FittedImages(self._finish(self.recipe.fit_mixer(lambda1), lambda1, None, classes))

    def search(self, limit: float) -> FittedImages:
        classes = self._start()
        dial = Dial(self.recipe, classes, self.taught, self.data.take(self.searched))
        found = dial.search(limit)
        mechanism = self._finish(found.mixer, found.lambda1, found.blend, classes)
        return FittedImages(mechanism, found.hold, classes.changed(found.blend.chances), dial.tried)

    def little_left(self, result: FittedImages, report: AuditReport | None) -> str | None:
        if result.hold >= _LITTLE_HELD:
            return None
        kept = "little but its class" if result.mechanism.classes > 1 else "next to nothing"
        return (
            f"under this limit, a release keeps {kept} of its image. "
            f"Fit on images of more people, or raise {option('max_leak')}."
        )

    def observations(self, result: FittedImages, report: AuditReport | None) -> Iterator[str]:
        yield from super().observations(result, report)
        if result.changed >= _FEW_CHANGED:
            task = "the legacy model's answer" if self.service else f'"{self.data.public[0].name}"'
            yield (
                f"{task} tells the secret by itself, so {result.changed:.0%} of the images are "
                f"drawn in another class. A higher {option('max_leak')} changes fewer."
            )

    def _start(self) -> ClassMixing:
        self._warn_without_gpu()
        self.recipe.start()
        inputs = self.recipe.mixer_inputs(self.taught.records)
        secrets = self.taught.private
        return ClassMixing.of(inputs["raw"], inputs["public"], secrets, self.recipe.seed)

    def _finish(
        self, mixer: keras.Model, lambda1: float, blend: ImageBlend | None, classes: ClassMixing
    ) -> ImageMechanism:
        return ImageMechanism(
            basis=self.recipe.basis,
            classes=self.recipe.classes,
            width=self.settings.preset.width,
            lambda1=lambda1,
            weights=self.recipe.finish(mixer),
            blend=blend,
            framing=self.framing,
            guesser=classes.guesser,
            images_each=len(self.data) / self.data.headcount,
        )

    def _attack(
        self, result: FittedImages, known: Dataset, unseen: Dataset, max_leak: float | None
    ) -> AuditReport:
        def release(images: np.ndarray, groups: np.ndarray | None = None) -> np.ndarray:
            people = people_named(groups, len(images))
            chunks = draws_for(ArrayNoise(None, self.seed()), images, people)
            return release_with(result.mechanism.model, images, chunks)

        return audit_held_out(
            Images(self.settings.features),
            known.take(known.first_people(np.arange(len(known)), _MOST_ATTACKED)),
            unseen,
            release,
            service=self.service,
            max_leak=max_leak,
            verbose=self.verbose,
            seed=self.recipe.seed,
        )

    def _shares(self) -> list[float]:
        people = self.data.labelled_people
        if people < self.fewest_for_audit:
            return [0.0, 0.0]
        audited = min(_AUDITED, max(_MOST_AUDITED / len(self.data), 100 / people))
        searches = self.settings.lambda1 is None and people >= _FEWEST_TO_SEARCH
        return [audited, audited / 2 if searches else 0.0]

    def _warn_without_gpu(self) -> None:
        """Say how long the "paper" preset will take, if it has to run on the processor."""
        preset = self.settings.preset
        if preset.width < PRESETS["paper"].width or tf.config.get_visible_devices("GPU"):
            return
        _, height, width, _ = self.data.records.shape
        step_seconds = _PAPER_STEP_SECONDS * height * width / _PAPER_STEP_PIXELS
        minutes = preset.renderer_steps * step_seconds / 60
        time = f"{minutes / 60:.0f} hours" if minutes >= 90 else f"{max(minutes, 1):.0f} minute(s)"
        notice(
            f'TensorFlow finds no GPU, so the preset "paper" will take roughly {time} of processor '
            'time, shared among the cores. Use the preset "cpu", or install the extra "gpu".'
        )
