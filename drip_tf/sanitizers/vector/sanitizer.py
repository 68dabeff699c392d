"""`VectorSanitizer`: three methods behind one scikit-learn transformer."""

import hashlib
import math
import numbers
from dataclasses import fields
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted

from drip_tf import noise
from drip_tf.auditing import MOST_VECTORS, AuditReport, attack_vectors, audit_vectors, check_limit
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike
from drip_tf.records.people import sample_people
from drip_tf.records.vectors import check_vectors
from drip_tf.sanitizers.base import Arrays, Graph, Manifest, Sanitizer, State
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
_MAPS: dict[str, Any] = {"drip": Transport, "projection": Projection, "mmd": Ascent}
_OPTIONS = {
    "drip": ("max_leak", "rank"),
    "projection": ("rank",),
    "mmd": ("sigma", "step_size", "iterations"),
}
_BLOCK = 4096
_REFITTED = (
    "This audit is of the sanitizer fitted on half of the people, and attacked on the other half. "
    "The model was then fitted on all of them, with the same settings."
)


class VectorSanitizer(OneToOneFeatureMixin, Sanitizer):
    """Rewrite embeddings so that cosine verification still works and a secret with classes cannot be read.

    `method="drip"` is built to hold against attackers who retrain. It keeps `rank` directions: by default the
    fewest that still verify, or with `max_leak` the most that stay under that limit.

    "projection" and "mmd" are the closed-environment paper's, and stop only attackers trained on raw vectors.
    "projection" goes down to `rank`, if given, and resumes from the folder `checkpoint`. For "mmd", `sigma` is the
    kernel's width; giving `step_size` selects the paper's plain ascent, for `iterations` steps.

    Fitted: `audit_` (None with too few people), `reasons_` (why `max_leak` was not shown to hold), `rank_`,
    `search_`, `method_`, `private_`, `classes_` and `n_features_in_`.
    """

    _kind = "vector"
    _restored = ("_map",)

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
        """Learn from vectors `X` and each one's secret. `groups` is each one's identity. `y` is ignored.

        Most of the time goes into `audit_`, which `audit=False` leaves out.
        """
        method, vectors = self._checked_method(), check_vectors(X)
        generator = np.random.default_rng(self._seed(vectors))
        data = TrainingSet.of(vectors, private, groups, generator)
        if self.rank is not None and self.rank > vectors.shape[1]:
            raise DripError(
                f"rank is {self.rank}, but the vectors have {vectors.shape[1]} dimensions. Give a lower one."
            )
        halves = data.split(0.5, generator)
        seen, held = halves if halves is not None and can_audit(halves[1]) else (data, None)
        rank = self.rank
        search: Search = []
        if method == "drip" and self.max_leak is not None:
            label = "choosing the rank" if self.verbose else None
            rank, search = rank_under_limit(seen, self.max_leak, generator, label=label)
        elif method == "drip" and rank is None:
            rank, search = rank_that_verifies(seen, generator)
        seed, report = int(generator.integers(2**31)), None
        learned = self._learn(method, data, rank, seed)
        if audit and held is not None:
            held = held[sample_people(held.person, MOST_VECTORS, generator)]
            release = self._learn(method, seen, rank, seed).apply(
                held.vectors, generator.random(len(held))
            )
            person = None if groups is None else held.person
            options: dict[str, Any] = {
                "max_leak": self.max_leak,
                "verbose": self.verbose,
                "seed": seed,
            }
            report = attack_vectors(
                held.vectors, release, [held.secret], person, notes=[_REFITTED], **options
            )
        elif audit:
            notice(
                "There are too few people to hold some out, so this model has no audit. Audit it on other vectors."
            )
        if report is not None and self.max_leak is not None:
            _warn_if_unusable(report)
        if self.rank is not None and learned.rank != self.rank:
            notice(f"The training vectors allow rank {learned.rank}, and not {self.rank}.")
        self._map, self.audit_, self.method_, self.search_ = learned, report, method, tuple(search)
        self.private_, self.classes_, self.n_features_in_ = (
            data.secret.name,
            data.secret.classes,
            vectors.shape[1],
        )
        self.rank_, self.reasons_ = learned.rank, self._reasons(learned.rank)
        return self

    def transform(self, X: Any, *, seed: int | None = None, offset: int = 0) -> np.ndarray:
        """The release, with the shape and float type of `X`. Zero vectors stay zero.

        Only "mmd" is random. With `seed`, its draw for a row depends on the seed and on `offset` + its position.
        """
        check_is_fitted(self)
        vectors = check_vectors(X, width=self.n_features_in_)
        draws, release = (
            noise.uniform(len(vectors), 1, seed=seed, offset=offset)[:, 0],
            np.empty_like(vectors),
        )
        for start in range(0, len(vectors), _BLOCK):
            rows = slice(start, start + _BLOCK)
            with np.errstate(over="ignore"):
                release[rows] = self._map.apply(
                    vectors[rows].astype(np.float64), draws[rows].astype(np.float64)
                )
            if not np.isfinite(release[rows]).all():
                raise DripError(
                    f"the release overflows {vectors.dtype}. Use a wider type, or a smaller step_size."
                )
        return release

    def audit(self, X: Any, *, private: Any, public: Any = None, groups: Any = None) -> AuditReport:
        """Release `X`, which should be of people that `fit` did not see, and set fresh attackers on it."""
        options: dict[str, Any] = {"max_leak": self.max_leak, "verbose": self.verbose}
        return audit_vectors(
            X, self.transform(X), private=private, public=public, groups=groups, **options
        )

    def save(self, path: PathLike) -> None:
        """Write a `.drip` file, whole or not at all."""
        super().save(path)
        if isinstance(self._map, Ascent):
            notice(
                f'{path} holds {len(self._map.atoms):,} training vectors, each with its "{self.private_}": '
                'method "mmd" needs them. Guard it like the training data.'
            )

    def _checked_method(self) -> str:
        method = "drip" if self.method == "auto" else self.method
        if method not in _MAPS:
            raise DripError(
                f'unknown method "{self.method}" for vectors. Choose from {", ".join(_MAPS)}.'
            )
        check_limit(self.max_leak)
        for name in ("max_leak", "rank", "sigma", "step_size", "iterations"):
            value, whole = getattr(self, name), name in ("rank", "iterations")
            if value is not None and name not in _OPTIONS[method]:
                raise DripError(
                    f'method "{method}" has no {name}. Its options are {", ".join(_OPTIONS[method])}.'
                )
            valid = (
                isinstance(value, numbers.Integral if whole else numbers.Real)
                and 0 < float(value) < math.inf
            )
            if value is not None and not valid:
                raise DripError(
                    f"{name} must be a {'whole ' * whole}number above 0, not {value!r}."
                )
        if self.max_leak is not None and self.rank is not None:
            raise DripError("max_leak chooses the rank. Give one of the two.")
        if self.random_state is not None and not (
            isinstance(self.random_state, numbers.Integral) and self.random_state >= 0
        ):
            raise DripError(
                f"random_state must be a whole number, 0 or more, not {self.random_state!r}."
            )
        return method

    def _seed(self, vectors: np.ndarray) -> int | None:
        """A run can resume only if it splits the people as before, so with a checkpoint the data gives the seed."""
        if self.random_state is None and self.checkpoint is not None:
            return int.from_bytes(
                hashlib.sha256(np.ascontiguousarray(vectors[:1000]).tobytes()).digest()[:8]
            )
        return self.random_state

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

    def _reasons(self, rank: int | None) -> tuple[str, ...]:
        if self.max_leak is None or (self.audit_ is not None and self.audit_.verdict() == "pass"):
            return ()
        if self.audit_ is None:
            return ("No audit was made, so nothing shows that the limit holds.",)
        if self.audit_.verdict() == "inconclusive":
            return (
                f"Too few vectors to tell: about {2 * (self.audit_.rows_needed() or 0):,} would settle it.",
            )
        return (
            f"At rank {rank}, attackers still tell the classes apart. Fit on more people, or raise the limit.",
        )

    def _graph(self) -> Graph:
        if isinstance(self._map, Ascent):
            raise DripError(
                'method "mmd" cannot be exported: it solves an optimisation over its training vectors for each input, '
                'and an export would hand those vectors out. Fit with method "drip" or "projection".'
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
        stored = ("method", "random_state", *_OPTIONS[self.method_])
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
        self.method_, self.search_, self.reasons_ = (
            manifest["method"],
            *map(tuple, (manifest["search"], manifest["reasons"])),
        )
        self.private_, self.classes_ = schema["private"], tuple(schema["classes"])
        self.n_features_in_ = int(schema["dimensions"])
        self._map = _MAPS[self.method_](
            **{name: a if a.ndim else a.item() for name, a in arrays.items()}
        )
        self.rank_ = self._map.rank
        if not all(np.isfinite(array).all() for array in arrays.values()) or not self._map.fits(
            self.n_features_in_
        ):
            raise ValueError("the weights do not fit the schema")


def _warn_if_unusable(report: AuditReport) -> None:
    for score in report.utility:
        if (
            score.metric == "true_accepts"
            and score.raw
            and score.retrained is not None
            and score.retrained < score.raw / 2
        ):
            notice(
                f"Under this leak limit, verification accepts {score.retrained:.0%} of true pairs, where raw vectors "
                f"give {score.raw:.0%}. Raise the limit, or leave it out to keep verification."
            )
