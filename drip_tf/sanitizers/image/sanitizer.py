"""`ImageSanitizer`: the image recipe with scikit-learn's manners."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from drip_tf import noise
from drip_tf.auditing import (
    DEFAULT_LIMIT,
    AuditReport,
    audit_held_out_images,
    audit_images,
    check_features,
    check_limit,
    column_leaks,
)
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike
from drip_tf.records.images import LARGEST_SIDE, as_pixels, targets, white_level
from drip_tf.records.secrets import Secret
from drip_tf.sanitizers.base import Arrays, Graph, Manifest, Sanitizer, State
from drip_tf.sanitizers.image.labels import (
    FEWEST_FOR_AUDIT,
    FEWEST_FOR_SEARCH,
    MOST_CLASSES,
    classes_of,
    labelled,
    split,
)
from drip_tf.sanitizers.image.presets import DEFAULT_LAMBDA1, PRESETS, Preset
from drip_tf.sanitizers.image.release import release
from drip_tf.sanitizers.image.search import Attempt, search
from drip_tf.sanitizers.settings import check_lambda1, check_one_dial, check_steps, training_seed

_MOST_ATTACKED = 7_000  # images that the audit's attackers learn from
_DRAWS = 3
_BASIS = ("mean", "images", "deviations")


class ImageSanitizer(Sanitizer):
    """Redraw images so that a public class can still be read from them and the private attributes cannot.

    It suits images that are alike in layout, such as aligned faces.

    Parameters
    ----------
    preset : "cpu", "paper" (twice the width and far more steps, for a GPU) or "quick" (a smoke run).
    method : the privacy term: "auto" (variational), "maxcorr", "maxcorr2", "ace", "kernel" or "hsic".
    max_leak, lambda1 : the leak to aim for (0.1), or else the privacy term's weight, which also sets the noise.
    features : "imagenet" to use a downloaded ResNet-18 for the perceptual loss and as an attacker, or "identity".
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

        `private` (or `y`) has one label per image, or is a DataFrame or dict of several. `public` is one label.
        """
        from drip_tf.sanitizers.image.recipe import Recipe

        preset = self._checked_preset()
        images, secrets, task = labelled(as_pixels(X), y if private is None else private, public)
        checkpoint = None if self.checkpoint is None else Path(self.checkpoint)
        seed = training_seed(self.random_state, checkpoint)
        searching = self.lambda1 is None and len(images) >= FEWEST_FOR_SEARCH
        train, validation, test = split(secrets[0], searching, seed)

        method = "variational" if self.method == "auto" else self.method
        hidden, shown = (
            [targets(secret[train]) for secret in secrets],
            None if task is None else classes_of(task[train]),
        )
        recipe = Recipe(
            images[train],
            hidden,
            shown,
            preset,
            method,
            self.features,
            checkpoint,
            self.verbose,
            seed,
        )
        recipe.start()
        if searching:
            pairs = [(secret[train], secret[validation]) for secret in secrets]
            lambda1, mixer, attempts = search(
                recipe, images[validation], pairs, self.max_leak or DEFAULT_LIMIT
            )
        else:
            lambda1, attempts = DEFAULT_LAMBDA1 if self.lambda1 is None else float(self.lambda1), []
            mixer = recipe.fit_mixer(lambda1)
        weights = recipe.finish(mixer)

        self._arrays = {f"basis/{name}": getattr(recipe.basis, name) for name in _BASIS}
        self._arrays |= {f"network/{index}": weight for index, weight in enumerate(weights)}
        self._network: dict[str, Any] = {"classes": recipe.classes, "width": preset.width}
        self.lambda1_, self.search_, self.shape_ = lambda1, attempts, recipe.basis.shape
        self.private_, self.public_ = (
            [secret.name for secret in secrets],
            None if task is None else task.name,
        )
        self._build()

        self.audit_ = None
        if len(test):
            rows = np.concatenate([test, np.concatenate([validation, train])[:_MOST_ATTACKED]])
            draws = np.stack(
                [
                    self.transform(images[rows], seed=seed, offset=i * len(rows))
                    for i in range(_DRAWS)
                ]
            )
            self.audit_ = audit_held_out_images(
                images[rows],
                draws,
                np.arange(len(rows)) < len(test),
                secrets=[secret[rows] for secret in secrets],
                tasks=[] if task is None else [task[rows]],
                features=self.features,
                max_leak=self.max_leak,
                verbose=self.verbose,
                seed=seed,
            )
        self.reasons_ = list(self._why_not_shown(secrets, task))
        for reason in self.reasons_ if self.lambda1 is None else ():
            notice(reason)
        return self

    def transform(self, X: Any, *, seed: int | None = None, offset: int = 0) -> np.ndarray:
        """The release, in the shape and number type of `X` and with 256 levels. It needs no labels.

        Noise is fresh unless `seed` is given. Then `offset` is the position of the first image in the whole set.
        """
        check_is_fitted(self)
        images = as_pixels(X)
        if images.shape[1:] != self.shape_:
            raise DripError(
                f"this sanitizer was fitted on images of the shape {self.shape_}, and these have {images.shape[1:]}. "
                "Resize or convert them; `drip apply` does that for a folder."
            )
        seed = noise.fresh_seed() if seed is None else seed
        released = release(
            self._model,
            images,
            seed=seed,
            offset=offset,
            label="Sanitizing" if self.verbose else None,
        )
        like = np.asarray(X)
        if like.dtype != np.uint8:
            released = released.astype(like.dtype if like.dtype.kind == "f" else np.int32)
            released = (
                released / 255
                if like.dtype.kind == "f"
                else released * (white_level(like.dtype) // 255)
            )
        return released.astype(like.dtype, copy=False).reshape(like.shape)

    def audit(self, X: Any, *, private: Any, public: Any = None) -> AuditReport:
        """Release `X` with fresh noise and attack it. Give images that `fit` did not see."""
        options: dict[str, Any] = {
            "features": self.features,
            "max_leak": self.max_leak,
            "verbose": self.verbose,
        }
        return audit_images(X, self.transform(X), private=private, public=public, **options)

    def _checked_preset(self) -> Preset:
        from drip_tf.objectives.choice import PRIVACY_TERMS

        check_limit(self.max_leak)
        check_features(self.features)
        check_one_dial(self.max_leak, self.lambda1)
        check_lambda1(self.lambda1, usual=DEFAULT_LAMBDA1)
        if self.method not in ("auto", *PRIVACY_TERMS):
            raise DripError(
                f'unknown method "{self.method}" for images. Choose from auto, {", ".join(PRIVACY_TERMS)}.'
            )
        if self.preset not in PRESETS:
            raise DripError(f'unknown preset "{self.preset}". Choose from {", ".join(PRESETS)}.')
        preset = PRESETS[self.preset]
        if self.steps is None:
            return preset
        check_steps(self.steps)
        stages = {name: steps for name, steps in asdict(preset).items() if name.endswith("_steps")}
        return replace(
            preset,
            **{
                name: max(1, n * int(self.steps) // preset.renderer_steps)
                for name, n in stages.items()
            },
        )

    def _why_not_shown(self, secrets: list[Secret], task: Secret | None) -> Iterator[str]:
        report, limit = self.audit_, self.max_leak or DEFAULT_LIMIT
        if report is None:
            yield f"too few images: with under {FEWEST_FOR_AUDIT}, none were held out to measure the leak."
            return
        if report.verdict() == "pass":
            return
        found = "the leak on held-out images is {:.2f} ({:.2f} to {:.2f})".format(
            report.leak, *report.leak_interval
        )
        if report.verdict() == "inconclusive":
            needed = 5 * (report.rows_needed() or 0)
            yield f"too few images to prove a leak under {limit:g}: {found}. About {needed:,} would settle it."
        else:
            yield f"{found}, which is over the limit of {limit:g}. Fit on more images, or with a larger --lambda1."
        if task is None:
            return
        for secret in secrets:
            tie = column_leaks(pd.DataFrame({"public": classes_of(task)}), secret)["public"]
            if tie > limit + 2.5 / len(secret) ** 0.5:
                yield (
                    f'the public label "{task.name}" is tied to "{secret.name}" (leak {tie:.2f} by itself), and a '
                    "release shows it. Fit without it, or raise --max-leak."
                )

    def _build(self) -> None:
        from drip_tf.networks.image_recipe import Basis
        from drip_tf.sanitizers.image.recipe import release_model

        basis = Basis(*(self._arrays[f"basis/{name}"] for name in _BASIS))
        self._model = release_model(basis, **self._network, lambda1=self.lambda1_)
        self._model.set_weights(
            [self._arrays[f"network/{i}"] for i in range(len(self._arrays) - len(_BASIS))]
        )

    def _graph(self) -> Graph:
        shape = "(images, {}, {}, {})".format(*self.shape_)
        encoding = {
            "kind": "image",
            "raw": f"float32 {shape}: {'grey' if self.shape_[2] == 1 else 'RGB'} pixels divided by 255",
            "noise": f"float32 (images, {self._model.input['noise'].shape[1]}): standard normal, fresh for every image",
            "sanitized": f"float32 {shape}: multiply by 255 and round to 8 bits, which is what was audited",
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
            "search": list(map(asdict, self.search_)),
            "reasons": self.reasons_,
        }
        return State(manifest, self._arrays)

    def _restore(self, manifest: Manifest, arrays: Arrays) -> None:
        schema = manifest["schema"]
        self._arrays, self._network = arrays, manifest["network"]
        self.shape_, self.private_, self.public_ = (
            arrays["basis/mean"].shape,
            schema["private"],
            schema["public"],
        )
        self.lambda1_, self.reasons_ = manifest["lambda1"], manifest["reasons"]
        self.search_ = [Attempt(**entry) for entry in manifest["search"]]
        # These size the networks, so a damaged file could ask for any amount of memory.
        sizes = (
            self._network["width"],
            self._network["classes"] / MOST_CLASSES,
            max(self.shape_) / LARGEST_SIDE,
        )
        if not all(0 < size <= 1 for size in sizes) or not all(
            np.isfinite(array).all() for array in arrays.values()
        ):
            raise ValueError("impossible network")
        self._build()

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_arrays" in state:
            self._build()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags
