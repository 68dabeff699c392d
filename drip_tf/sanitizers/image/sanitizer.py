"""`ImageSanitizer`: the image recipe with scikit-learn's manners."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from drip_tf import migrations, noise
from drip_tf.auditing.dispatch import audit
from drip_tf.auditing.images.kind import check_features
from drip_tf.auditing.report.data import check_limit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.data.images import as_pixels, shaped_like
from drip_tf.data.service.decisions import check_threshold
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike
from drip_tf.names import by_caller, option
from drip_tf.sanitizers.arrays import ArrayNoise, ArraySamples, people_named
from drip_tf.sanitizers.base import Arrays, Graph, Manifest, Sanitizer, State
from drip_tf.sanitizers.image.presets import DEFAULT_LAMBDA1, PRESETS, Preset
from drip_tf.sanitizers.image.release import draws_for, release_with
from drip_tf.sanitizers.settings import check_lambda1, check_one_dial, check_steps, training_seed

if TYPE_CHECKING:
    from drip_tf.sanitizers.image.fitting import FittedImages, ImageFitting

_STORED_SETTINGS = ("preset", "method", "max_leak", "lambda1", "features", "steps", "threshold")


class ImageSanitizer(Sanitizer):
    """Redraw images so that a service can still read them, but nobody can read a private attribute.

    It is a scikit-learn transformer, for images that are alike in layout, such as aligned faces.

    Args:
        legacy: The service: a Keras model, a function of images, or an `.onnx` or `.keras` file.
            Training goes through a model that has gradients, and imitates any other. It is not
            saved.
        threshold: The score at which the service decides, in place of its own.
        preset: "cpu", "paper" (twice the width and far more steps, for a GPU) or "quick" (to try).
        method: The privacy term: "auto" (variational), "maxcorr", "maxcorr2", "ace", "kernel" or
            "hsic".
        max_leak: The limit, 0.1 if not given. A model that leaks more does not release.
        lambda1: The privacy term's weight, which also sets the noise, with no search and no limit.
        features: "imagenet" uses a downloaded ResNet-18 for the perceptual loss and as an attacker.
            "identity" does without.
        steps: Those of the last and longest stage. The others scale with it.
        checkpoint: A folder from which an interrupted `fit` resumes.
        verbose: Whether to show progress.
        random_state: The seed of training alone. Release noise comes from the model's key.

    Attributes:
        audit_: The `AuditReport` of held-out images, or None if there were too few.
        limit_: The leak that the model claims to stay under, or None with `lambda1`.
        reasons_: Why the limit was not shown to hold. Empty if it was.
        lambda1_: The λ1 that was chosen.
        hold_: How much of an image's code is held, from 0 to 1.
        search_: The settings that were tried.
        shape_: An image's (height, width, channels).
        private_: The secrets' names.
        public_: The public label's name.

    Examples:
        >>> sanitizer = ImageSanitizer(preset="quick", features="identity")
    """

    _kind = "image"
    _restored = ("_mechanism", "search_")

    def __init__(
        self,
        *,
        legacy: Any = None,
        threshold: float | None = None,
        preset: str = "cpu",
        method: str = "auto",
        max_leak: float | None = None,
        lambda1: float | None = None,
        features: str = "imagenet",
        steps: int | None = None,
        checkpoint: PathLike | None = None,
        verbose: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.legacy = legacy
        self.threshold = threshold
        self.preset = preset
        self.method = method
        self.max_leak = max_leak
        self.lambda1 = lambda1
        self.features = features
        self.steps = steps
        self.checkpoint = checkpoint
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any = None, *, private: Any = None, public: Any = None, groups: Any = None
    ) -> Self:
        """Train, search for the most useful setting under the limit, and audit the result.

        Args:
            X: (N, H, W) or (N, H, W, 1 or 3): 8-bit, 16-bit, or floats in [0, 1].
            y: The secret, if `private` is not given.
            private: Each image's secret. Several come in a dict or a DataFrame.
            public: The one label that the service predicts.
            groups: Each image's person, whose images the audit then pools.

        Returns:
            This sanitizer, also where it is over its limit.

        Examples:
            >>> sanitizer = sanitizer.fit(images, private=gender, public=age_group)
        """
        from drip_tf.sanitizers.image.fitting import ImageFitting, ImageSettings, read_images

        preset = self._checked_preset()
        private = y if private is None else private
        data, service = read_images(X, private, public, groups, self.legacy, self.threshold)
        checkpoint = None if self.checkpoint is None else Path(self.checkpoint)
        settings = ImageSettings(
            preset=preset,
            method="variational" if self.method == "auto" else self.method,
            lambda1=self.lambda1,
            features=self.features,
            checkpoint=checkpoint,
        )
        seed = training_seed(self.random_state, checkpoint)
        return self._fit(ImageFitting(data, service, settings, seed=seed, verbose=self.verbose))

    def transform(
        self,
        X: Any,
        *,
        seed: int | None = None,
        offset: int = 0,
        key: bytes | None = None,
        groups: Any = None,
    ) -> np.ndarray:
        """Sanitize images. They need no labels.

        An image's noise follows the key and its person, or its pixels where nobody is named. So an
        image comes out the same in every release.

        Args:
            X: Images of the shape that `fit` saw.
            seed: In place of the key. Without `groups`, noise then depends on an image's position.
            offset: With `seed`, the position of the first image.
            key: Secret bytes, in place of the model's own key.
            groups: Each image's person. It is needed if `fit` saw several images of a person.

        Returns:
            The release, in the shape and number type of `X`, with 256 levels.

        Raises:
            LeakError: If the model is over its limit.

        Examples:
            >>> sanitizer.transform(new_images).shape == new_images.shape
            True
        """
        check_is_fitted(self)
        source = self._array_noise(seed, key, offset)
        released, order = self._release(self._read(X), source, groups)
        if order is not None:
            notice(f"{order}. Shuffle them before they are sent.")
        return shaped_like(released, np.asarray(X))

    def audit(self, X: Any, *, private: Any, public: Any = None, groups: Any = None) -> AuditReport:
        """Release images, and set the informed attacker on them.

        Args:
            X: Raw images that `fit` did not see.
            private: Each image's secret.
            public: The label that the service predicts.
            groups: Each image's person.

        Returns:
            An `AuditReport`.

        Examples:
            >>> sanitizer.audit(new_images, private=new_gender).threat_model
            'informed'
        """
        check_is_fitted(self)
        return audit(
            X,
            self._release_for_audit(X, seed=noise.fresh_seed(), groups=groups),
            kind="image",
            sanitizer=self,
            private=private,
            public=public,
            groups=groups,
            legacy=self.legacy,
            threshold=self.threshold,
            features=self.features,
            max_leak=self.max_leak,
            verbose=self.verbose,
        )

    def _read(self, X: Any) -> np.ndarray:
        images = as_pixels(X)
        if images.shape[1:] != self.shape_:
            raise DripError(
                f"this sanitizer was fitted on images of the shape {self.shape_}, and these have "
                f"{images.shape[1:]}. Resize or convert them; `drip apply` does that for a folder."
            )
        return images

    def _release(
        self,
        images: np.ndarray,
        source: ArrayNoise,
        groups: Any,
        names: Sequence[str] | None = None,
    ) -> tuple[np.ndarray, str | None]:
        """The checked release of 8-bit images, and a sentence if their order tells the secret."""
        mechanism = self._mechanism
        if groups is None and mechanism.images_each > 1:
            naming = by_caller(
                command="Name them with --groups, and --labels if they are in a table.",
                python="Name them with groups=, which has None for an image of nobody known.",
            )
            raise DripError(
                "this model was fitted on several images of a person, and its limit holds only if "
                f"they share their noise, so it needs each image's person. {naming}"
            )
        if mechanism.framing is not None:
            mechanism.framing.check(images, names)
        chunks = draws_for(source, images, people_named(groups, len(images)))
        samples = ArraySamples(self.private_)
        ends = np.cumsum([len(draws.content) for draws in chunks], dtype=int)
        for draws, guesses in zip(chunks, np.split(mechanism.guesses(images), ends), strict=False):
            samples.add(draws, guesses)
        self._check_series(samples.series)
        label = "Sanitizing" if self.verbose else None
        released = release_with(mechanism.model, images, chunks, label)
        return released, self._order_finding(samples.order)

    def _audited_rows_each(self) -> float:
        return self._mechanism.images_each

    def _release_for_audit(self, X: Any, *, seed: int, groups: Any = None) -> np.ndarray:
        """A person's images share their noise, as they do under a key."""
        images = self._read(X)
        chunks = draws_for(ArrayNoise(None, seed), images, people_named(groups, len(images)))
        return shaped_like(release_with(self._mechanism.model, images, chunks), np.asarray(X))

    def _checked_preset(self) -> Preset:
        from drip_tf.objectives.choice import PRIVACY_TERMS

        check_limit(self.max_leak)
        check_features(self.features)
        check_one_dial(self.max_leak, self.lambda1)
        check_lambda1(self.lambda1, usual=DEFAULT_LAMBDA1)
        check_threshold(self.threshold)
        if self.threshold is not None and self.legacy is None:
            raise DripError(
                f"{option('threshold')} is a score of the service. Give that as {option('legacy')}."
            )
        methods = ("auto", *PRIVACY_TERMS)
        if self.method not in methods:
            raise DripError(
                f'unknown method "{self.method}" for images. Choose from {", ".join(methods)}.'
            )
        if self.preset not in PRESETS:
            raise DripError(f'unknown preset "{self.preset}". Choose from {", ".join(PRESETS)}.')
        check_steps(self.steps)
        preset = PRESETS[self.preset]
        return preset if self.steps is None else preset.scaled_to(int(self.steps))

    def _adopt(self, fitting: "ImageFitting", result: "FittedImages") -> None:
        self._mechanism = result.mechanism
        self.shape_ = result.mechanism.basis.shape
        self.private_ = [secret.name for secret in fitting.data.private]
        self.public_ = next((task.name for task in fitting.data.public), None)
        self.lambda1_ = result.mechanism.lambda1
        self.hold_ = result.hold
        self.search_ = result.tried
        self.file_bits_: int | None = None  # of 16-bit files, which `drip fit` sets

    def _graph(self) -> Graph:
        model = self._mechanism.model
        height, width, channels = self.shape_
        pixels = f"float32 (images, {height}, {width}, {channels})"
        colour = "grey" if channels == 1 else "RGB"
        draws = f"float32 (images, {model.input['noise'].shape[1]})"
        encoding = {
            "kind": "image",
            "raw": f"{pixels}: {colour} pixels divided by 255, aligned as in training",
            "noise": f"{draws}: standard normal, secret, and the same for all images of a person",
            "sanitized": (
                f"{pixels}: multiply by 255 and round to 8 bits, which is what was audited"
            ),
        }
        return Graph(model, encoding)

    def _settings(self) -> dict[str, Any]:
        return {name: np.asarray(getattr(self, name)).item() for name in _STORED_SETTINGS}

    def _state(self) -> State:
        manifest, arrays = self._mechanism.state()
        manifest |= {
            "schema": {"shape": self.shape_, "private": self.private_, "public": self.public_},
            "hold": self.hold_,
            "search": [asdict(point) for point in self.search_],
            "reasons": self.reasons_,
            "file_bits": self.file_bits_,
        }
        return State(manifest, arrays)

    def _restore(self, manifest: Manifest, arrays: Arrays) -> None:
        from drip_tf.sanitizers.image.dial import CodeLeak
        from drip_tf.sanitizers.image.mechanism import ImageMechanism

        self._mechanism = ImageMechanism.restored(manifest, arrays)
        self.shape_ = self._mechanism.basis.shape
        self.private_ = manifest["schema"]["private"]
        self.public_ = manifest["schema"]["public"]
        self.lambda1_ = manifest["lambda1"]
        self.hold_ = manifest.get("hold", 1.0)
        self.reasons_ = manifest["reasons"]
        self.file_bits_ = manifest.get("file_bits")
        self.search_ = [CodeLeak(**{"hold": 1.0, **entry}) for entry in manifest["search"]]

    def __setstate__(self, state: dict[str, Any]) -> None:
        state, stored = migrations.image_pickle(state)
        super().__setstate__(state)
        if stored is not None:
            self._restore(*stored)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags
