"""`VectorSanitizer`: three methods behind one scikit-learn transformer."""

import hashlib
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted

from drip_tf import noise
from drip_tf.auditing.arrays import audit_held_out
from drip_tf.auditing.dispatch import audit
from drip_tf.auditing.report.data import check_limit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.auditing.vectors.kind import Vectors
from drip_tf.data.dataset import Dataset
from drip_tf.data.vectors import check_vectors
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike
from drip_tf.sanitizers.base import Arrays, Graph, Manifest, Sanitizer, State
from drip_tf.sanitizers.vector import reasons, settings
from drip_tf.sanitizers.vector.mmd import Ascent, fit_ascent
from drip_tf.sanitizers.vector.projection import Projection, fit_projection
from drip_tf.sanitizers.vector.rank_search import (
    Search,
    can_audit,
    rank_that_verifies,
    rank_under_limit,
)
from drip_tf.sanitizers.vector.training_set import TrainingSet
from drip_tf.sanitizers.vector.transport import Moments, Transport

Map = Transport | Projection | Ascent
_MAPS: dict[str, type[Map]] = {"drip": Transport, "projection": Projection, "mmd": Ascent}
_BLOCK = 4096  # vectors released at a time, in float64
_FINGERPRINTED = 1000  # vectors
_REFITTED = (
    "This audit is of the sanitizer fitted on half of the people, and attacked on the other half. "
    "The model was then fitted on all of them, with the same settings."
)


class VectorSanitizer(OneToOneFeatureMixin, Sanitizer):
    """Rewrite embeddings so that cosine verification still works, but a secret cannot be read.

    Parameters
    ----------
    method : "drip" is built to hold against attackers who retrain. "projection" and "mmd" are the
        closed-environment paper's, and stop only attackers trained on raw vectors.
    rank : the directions that "drip" or "projection" keeps. By default "drip" keeps the fewest that
        still verify.
    max_leak : has "drip" keep the most directions that stay under this limit.
    sigma : the width of the kernel of "mmd".
    step_size, iterations : for "mmd". Giving `step_size` selects the paper's plain ascent.
    checkpoint : a folder from which an interrupted "projection" resumes.

    Attributes
    ----------
    audit_ : the audit of held-out people, or None if there were too few.
    reasons_ : why `max_leak` was not shown to hold.
    rank_, search_ : the rank chosen, and those tried.
    method_, private_, classes_ : the method, and the secret's name and classes.
    """

    _kind = "vector"
    _restored = ("_map",)
    _dials = ("rank",)

    def __init__(
        self,
        *,
        method: str = "drip",
        max_leak: float | None = None,
        rank: int | None = None,
        sigma: float | None = None,
        step_size: float | None = None,
        iterations: int | None = None,
        checkpoint: PathLike | None = None,
        verbose: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.method = method
        self.max_leak = max_leak
        self.rank = rank
        self.sigma = sigma
        self.step_size = step_size
        self.iterations = iterations
        self.checkpoint = checkpoint
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self, X: Any, y: Any = None, *, private: Any = None, groups: Any = None, audit: bool = True
    ) -> Self:
        """Learn from vectors `X` and their secret, `private`. `groups` is each one's identity.

        Beside `private`, `y` is ignored, so a supervised Pipeline can pass its own label through.
        Without `private`, `y` is taken for the secret, with a notice.

        Most of the time goes into `audit_`, which `audit=False` leaves out.
        """
        method = self._checked_method()
        vectors = check_vectors(X)
        generator = np.random.default_rng(self._seed(vectors))
        data = TrainingSet.of(vectors, _secret_among(y, private), groups, generator)
        width = vectors.shape[1]
        if self.rank is not None and self.rank > width:
            raise DripError(
                f"rank is {self.rank}, but the vectors have {width} dimensions. Give a lower one."
            )
        seen, held = _hold_out(data, generator)

        rank, search = self._choose_rank(method, seen, generator)
        seed = int(generator.integers(2**31))
        learned = self._learn(method, data, rank, seed)

        report = None
        if audit and held is not None:
            # `learned` has seen everybody, so its twin from the other half stands in for it.
            twin = self._learn(method, seen, rank, seed)
            report = self._attack(twin, seen, held, seed, by_person=groups is not None)
        elif audit:
            notice(
                "There are too few people to hold some out, so this model has no audit. "
                "Audit it on other vectors."
            )
        if report is not None and self.max_leak is not None:
            reasons.warn_if_unusable(report)
        if self.rank is not None and learned.rank != self.rank:
            notice(f"The training vectors allow rank {learned.rank}, and not {self.rank}.")

        self._map = learned
        self.method_ = method
        self.rank_ = learned.rank
        self.search_ = tuple(search)
        self.private_ = data.secret.name
        self.classes_ = data.secret.classes or ()
        self.n_features_in_ = width
        self.reasons_ = () if self.max_leak is None else reasons.why_not_shown(report, self.rank_)
        self._finish_fit(report)
        return self

    def transform(self, X: Any, *, seed: int | None = None, offset: int = 0) -> np.ndarray:
        """The release, with the shape and float type of `X`. Zero vectors stay zero.

        Only "mmd" is random. With `seed`, its draw for a row depends on the seed and on the row's
        position, which is `offset` for the first.
        """
        check_is_fitted(self)
        vectors = check_vectors(X, width=self.n_features_in_)
        draws = noise.uniform(len(vectors), 1, seed=seed, offset=offset)[:, 0].astype(np.float64)
        release = np.empty_like(vectors)
        for start in range(0, len(vectors), _BLOCK):
            rows = slice(start, start + _BLOCK)
            with np.errstate(over="ignore"):
                release[rows] = self._map.apply(vectors[rows].astype(np.float64), draws[rows])
            if not np.isfinite(release[rows]).all():
                raise DripError(
                    f"the release overflows {vectors.dtype}. "
                    "Use a wider type, or a smaller step_size."
                )
        return release

    def audit(self, X: Any, *, private: Any, public: Any = None, groups: Any = None) -> AuditReport:
        """Release `X` and set the informed attacker on it. Give people whom `fit` never saw."""
        return audit(
            X,
            self.transform(X),
            kind="vector",
            sanitizer=self,
            private=private,
            public=public,
            groups=groups,
            max_leak=self.max_leak,
            verbose=self.verbose,
        )

    def save(self, path: PathLike) -> None:
        """Write a `.drip` file, whole or not at all."""
        super().save(path)
        if isinstance(self._map, Ascent):
            notice(
                f"{path} holds {len(self._map.atoms):,} training vectors, each with its "
                f'"{self.private_}": method "mmd" needs them. Guard it like the training data.'
            )

    def _checked_method(self) -> str:
        method = "drip" if self.method == "auto" else self.method
        settings.check_method(method)
        check_limit(self.max_leak)
        options = {name: getattr(self, name) for name in settings.ALL_OPTIONS}
        settings.check_options(method, options)
        settings.check_seed(self.random_state)
        return method

    def _seed(self, vectors: np.ndarray) -> int | None:
        """To resume, a run must split people as before. So with a checkpoint, the data seeds it."""
        if self.random_state is not None or self.checkpoint is None:
            return self.random_state
        content = np.ascontiguousarray(vectors[:_FINGERPRINTED]).tobytes()
        return int.from_bytes(hashlib.sha256(content).digest()[:8])

    def _choose_rank(
        self, method: str, data: TrainingSet, generator: np.random.Generator
    ) -> tuple[int | None, Search]:
        if method != "drip" or self.rank is not None:
            return self.rank, []
        if self.max_leak is None:
            return rank_that_verifies(data, generator)
        label = "choosing the rank" if self.verbose else None
        return rank_under_limit(data, self.max_leak, generator, label=label)

    def _learn(self, method: str, data: TrainingSet, rank: int | None, seed: int) -> Map:
        if method == "mmd":
            return fit_ascent(
                data,
                sigma=self.sigma,
                step_size=self.step_size,
                iterations=self.iterations,
                seed=seed,
            )
        if method == "projection":
            label = "removing directions" if self.verbose else None
            return fit_projection(
                data, rank=rank, seed=seed, checkpoint=self.checkpoint, label=label
            )
        assert rank is not None
        return Moments.of(data).transport(rank)

    def _attack(
        self, learned: Map, seen: TrainingSet, held: TrainingSet, seed: int, *, by_person: bool
    ) -> AuditReport:
        generator = np.random.default_rng(seed)

        def release(vectors: np.ndarray) -> np.ndarray:
            return learned.apply(vectors, generator.random(len(vectors)))

        report = audit_held_out(
            Vectors(),
            Dataset.of(seen.vectors, [seen.secret], people=seen.person),
            Dataset.of(held.vectors, [held.secret], people=held.person),
            release,
            has_groups=by_person,
            max_leak=self.max_leak,
            verbose=self.verbose,
            seed=seed,
        )
        return replace(
            report, notes=(_REFITTED, *report.notes), records_given=len(seen) + len(held)
        )

    def _graph(self) -> Graph:
        if isinstance(self._map, Ascent):
            raise DripError(
                'method "mmd" cannot be exported: it solves an optimisation over its training '
                "vectors for each input, and an export would hand those vectors out. "
                'Fit with method "drip" or "projection".'
            )
        from drip_tf.sanitizers.vector.graph import model_of

        encoding = {
            "kind": "vector",
            "method": self.method_,
            "raw": f"float32 (rows, {self.n_features_in_}): the embeddings as they are",
            "noise": "float32 (rows, 1): has no effect, so zeros will do",
            "sanitized": f"float32 (rows, {self.n_features_in_}): the release as it is",
        }
        return Graph(model_of(self._map.graph, self.n_features_in_), encoding)

    def _settings(self) -> dict[str, Any]:
        stored = ("method", "random_state", *settings.OPTIONS[self.method_])
        return {name: np.asarray(getattr(self, name)).item() for name in stored}

    def _state(self) -> State:
        schema = {
            "private": self.private_,
            "classes": self.classes_,
            "dimensions": self.n_features_in_,
        }
        manifest = {
            "schema": schema,
            "method": self.method_,
            "search": self.search_,
            "reasons": self.reasons_,
        }
        names = [field.name for field in fields(self._map)]
        return State(manifest, {name: np.asarray(getattr(self._map, name)) for name in names})

    def _restore(self, manifest: Manifest, arrays: Arrays) -> None:
        schema = manifest["schema"]
        self.private_ = schema["private"]
        self.classes_ = tuple(schema["classes"])
        self.n_features_in_ = int(schema["dimensions"])
        self.method_ = manifest["method"]
        self.search_ = tuple(manifest["search"])
        self.reasons_ = tuple(manifest["reasons"])
        # A plain number was stored as an array without dimensions.
        parts: dict[str, Any] = {
            name: array if array.ndim else array.item() for name, array in arrays.items()
        }
        self._map = _MAPS[self.method_](**parts)
        self.rank_ = self._map.rank
        finite = all(np.isfinite(array).all() for array in arrays.values())
        if not (finite and self._map.fits(self.n_features_in_)):
            raise ValueError("the weights do not fit the schema")


def _secret_among(y: Any, private: Any) -> Any:
    """In a supervised Pipeline `y` is the task's label, so it never becomes the secret unsaid."""
    if private is not None or y is None:
        return private
    notice(
        "No private= was given, so y is the secret, and releases hide it. If y is the label that a "
        "Pipeline predicts, pass the secret too: fit(X, y, vectorsanitizer__private=secret)."
    )
    return y


def _hold_out(
    data: TrainingSet, generator: np.random.Generator
) -> tuple[TrainingSet, TrainingSet | None]:
    """The people for the search, and the other half for the audit if they are enough for one."""
    halves = data.split(0.5, generator)
    if halves is not None and can_audit(halves[1]):
        return halves
    return data, None
