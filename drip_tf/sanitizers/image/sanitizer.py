"""`ImageSanitizer`: the image recipe with scikit-learn's manners."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from drip_tf import noise
from drip_tf.auditing.arrays import audit_held_out
from drip_tf.auditing.dispatch import audit
from drip_tf.auditing.images.kind import Images, check_features
from drip_tf.auditing.report.data import check_limit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.data.dataset import Dataset
from drip_tf.data.images import LARGEST_SIDE, as_pixels, targets
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike
from drip_tf.limits import DEFAULT_LIMIT
from drip_tf.sanitizers.base import Arrays, Graph, Manifest, Sanitizer, State
from drip_tf.sanitizers.image import reasons
from drip_tf.sanitizers.image.labels import (
    FEWEST_FOR_SEARCH,
    MOST_CLASSES,
    LabelledImages,
    Split,
    classes_of,
    split,
)
from drip_tf.sanitizers.image.presets import DEFAULT_LAMBDA1, PRESETS, Preset
from drip_tf.sanitizers.image.release import release, shaped_like
from drip_tf.sanitizers.image.search import Attempt, search
from drip_tf.sanitizers.settings import check_lambda1, check_one_dial, check_steps, training_seed

_MOST_ATTACKED = 7_000  # images that the audit's attackers learn from
_BASIS = ("mean", "images", "deviations")


class ImageSanitizer(Sanitizer):
    """Redraw images so that a public class can still be read from them, but no private attribute.

    It suits images that are alike in layout, such as aligned faces.

    Parameters
    ----------
    preset : "cpu", "paper" (twice the width and far more steps, for a GPU) or "quick" (to try out).
    method : the privacy term: "auto" (variational), "maxcorr", "maxcorr2", "ace", "kernel", "hsic".
    max_leak : the leak for which λ1 is searched. With neither this nor `lambda1`, it is 0.1.
    lambda1 : the privacy term's weight, which also sets the noise, to do without the search.
    features : "imagenet" uses a downloaded ResNet-18 for the perceptual loss and as an attacker.
        "identity" does without.
    steps : of the last and longest stage. The others scale with it.
    checkpoint : a folder from which an interrupted `fit` resumes.

    Attributes
    ----------
    audit_ : the audit of held-out images, or None if there were too few.
    reasons_ : why the limit was not shown to hold.
    lambda1_, search_ : the λ1 chosen, and those tried.
    shape_ : (height, width, channels).
    private_, public_ : the labels' names.
    """

    _kind = "image"
    _restored = ("_model", "_arrays", "_network", "search_")

    def __init__(
        self,
        *,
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
        self.preset = preset
        self.method = method
        self.max_leak = max_leak
        self.lambda1 = lambda1
        self.features = features
        self.steps = steps
        self.checkpoint = checkpoint
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, private: Any = None, public: Any = None) -> Self:
        """`X` is (N, H, W) or (N, H, W, 1 or 3): 8-bit, 16-bit, or floats in [0, 1].

        `private` (or `y`) has one label per image, or is a DataFrame or dict of several. `public`
        is one label.
        """
        preset = self._checked_preset()
        data = LabelledImages.of(as_pixels(X), y if private is None else private, public)
        self._warn_if_slow(preset, data)
        checkpoint = None if self.checkpoint is None else Path(self.checkpoint)
        seed = training_seed(self.random_state, checkpoint)
        searching = self.lambda1 is None and len(data) >= FEWEST_FOR_SEARCH
        rows = split(data.secrets[0], searching, seed)

        self._train(data[rows.train], data[rows.validation], preset, checkpoint, seed)
        self.private_ = [secret.name for secret in data.secrets]
        self.public_ = None if data.task is None else data.task.name

        report = self._audit_held_out(data, rows, seed) if len(rows.test) else None
        self.reasons_ = list(reasons.why_not_shown(report, data, self._limit))
        self._finish_fit(report)
        if self.lambda1 is None:
            for reason in self.reasons_:
                notice(reason)
        return self

    def transform(self, X: Any, *, seed: int | None = None, offset: int = 0) -> np.ndarray:
        """The release, in the shape and number type of `X` and with 256 levels. It needs no labels.

        Noise is fresh unless `seed` is given. Then `offset` is the position of the first image in
        the whole set.
        """
        check_is_fitted(self)
        images = as_pixels(X)
        if images.shape[1:] != self.shape_:
            raise DripError(
                f"this sanitizer was fitted on images of the shape {self.shape_}, and these have "
                f"{images.shape[1:]}. Resize or convert them; `drip apply` does that for a folder."
            )
        seed = noise.fresh_seed() if seed is None else seed
        label = "Sanitizing" if self.verbose else None
        released = release(self._model, images, seed=seed, offset=offset, label=label)
        return shaped_like(released, np.asarray(X))

    def audit(self, X: Any, *, private: Any, public: Any = None) -> AuditReport:
        """Release `X` and set the informed attacker on it. Give images that `fit` did not see."""
        return audit(
            X,
            self.transform(X),
            kind="image",
            sanitizer=self,
            private=private,
            public=public,
            features=self.features,
            max_leak=self.max_leak,
            verbose=self.verbose,
        )

    @property
    def _limit(self) -> float:
        return self.max_leak or DEFAULT_LIMIT

    def _checked_preset(self) -> Preset:
        from drip_tf.objectives.choice import PRIVACY_TERMS

        check_limit(self.max_leak)
        check_features(self.features)
        check_one_dial(self.max_leak, self.lambda1)
        check_lambda1(self.lambda1, usual=DEFAULT_LAMBDA1)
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

    def _warn_if_slow(self, preset: Preset, data: LabelledImages) -> None:
        if self.preset == "paper":
            _, height, width, _ = data.images.shape
            reasons.warn_without_gpu(preset, height, width)

    def _train(
        self,
        train: LabelledImages,
        validation: LabelledImages,
        preset: Preset,
        checkpoint: Path | None,
        seed: int,
    ) -> None:
        """Play the recipe's games. With validation images, λ1 is searched on them."""
        from drip_tf.sanitizers.image.recipe import Recipe

        recipe = Recipe(
            images=train.images,
            private=[targets(secret) for secret in train.secrets],
            public=None if train.task is None else classes_of(train.task),
            preset=preset,
            method="variational" if self.method == "auto" else self.method,
            features=self.features,
            checkpoint=checkpoint,
            verbose=self.verbose,
            seed=seed,
        )
        recipe.start()
        if len(validation):
            lambda1, mixer, attempts = search(recipe, train.secrets, validation, self._limit)
        else:
            lambda1 = DEFAULT_LAMBDA1 if self.lambda1 is None else float(self.lambda1)
            mixer = recipe.fit_mixer(lambda1)
            attempts = []
        weights = recipe.finish(mixer)

        self._arrays = {f"basis/{name}": getattr(recipe.basis, name) for name in _BASIS}
        self._arrays |= {f"network/{index}": weight for index, weight in enumerate(weights)}
        self._network: dict[str, Any] = {"classes": recipe.classes, "width": preset.width}
        self.shape_ = recipe.basis.shape
        self.lambda1_ = lambda1
        self.search_: list[Attempt] = attempts
        self._build()

    def _audit_held_out(self, data: LabelledImages, rows: Split, seed: int) -> AuditReport:
        """Attackers learn from releases of the other images, and are scored on the test images."""
        taught = np.concatenate([rows.validation, rows.train])[:_MOST_ATTACKED]
        everyone = Dataset.of(data.images, data.secrets, [] if data.task is None else [data.task])
        generator = np.random.default_rng(seed)
        report = audit_held_out(
            Images(self.features),
            everyone.take(taught),
            everyone.take(rows.test),
            lambda images: release(self._model, images, seed=int(generator.integers(2**63))),
            max_leak=self.max_leak,
            verbose=self.verbose,
            seed=seed,
        )
        return replace(report, records_given=len(data))

    def _build(self) -> None:
        from drip_tf.networks.image_recipe import Basis
        from drip_tf.sanitizers.image.recipe import release_model

        basis = Basis(*(self._arrays[f"basis/{name}"] for name in _BASIS))
        self._model = release_model(basis, **self._network, lambda1=self.lambda1_)
        count = len(self._arrays) - len(_BASIS)
        self._model.set_weights([self._arrays[f"network/{index}"] for index in range(count)])

    def _graph(self) -> Graph:
        height, width, channels = self.shape_
        pixels = f"float32 (images, {height}, {width}, {channels})"
        colour = "grey" if channels == 1 else "RGB"
        draws = f"float32 (images, {self._model.input['noise'].shape[1]})"
        encoding = {
            "kind": "image",
            "raw": f"{pixels}: {colour} pixels divided by 255",
            "noise": f"{draws}: standard normal, fresh for every image",
            "sanitized": (
                f"{pixels}: multiply by 255 and round to 8 bits, which is what was audited"
            ),
        }
        return Graph(self._model, encoding)

    def _settings(self) -> dict[str, Any]:
        stored = ("preset", "method", "max_leak", "lambda1", "features", "steps")
        return {name: np.asarray(getattr(self, name)).item() for name in stored}

    def _state(self) -> State:
        manifest = {
            "schema": {"shape": self.shape_, "private": self.private_, "public": self.public_},
            "network": self._network,
            "lambda1": self.lambda1_,
            "search": [asdict(attempt) for attempt in self.search_],
            "reasons": self.reasons_,
            "file_bits": getattr(self, "file_bits_", None),  # which `drip fit` sets
        }
        return State(manifest, self._arrays)

    def _restore(self, manifest: Manifest, arrays: Arrays) -> None:
        self._arrays = arrays
        self._network = manifest["network"]
        self.shape_ = arrays["basis/mean"].shape
        self.private_ = manifest["schema"]["private"]
        self.public_ = manifest["schema"]["public"]
        self.lambda1_ = manifest["lambda1"]
        self.reasons_ = manifest["reasons"]
        self.file_bits_ = manifest.get("file_bits")
        self.search_ = [Attempt(**entry) for entry in manifest["search"]]
        # These size the networks, so a damaged file could ask for any amount of memory.
        possible = (
            0 < self._network["width"] <= 1
            and 0 < self._network["classes"] <= MOST_CLASSES
            and 0 < max(self.shape_) <= LARGEST_SIDE
        )
        finite = all(np.isfinite(array).all() for array in arrays.values())
        if not (possible and finite):
            raise ValueError("impossible network")
        self._build()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_arrays" in state:  # a pickle of version 0.1.0, which has the weights but no network
            self._build()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags
