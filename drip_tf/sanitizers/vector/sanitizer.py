"""`VectorSanitizer`: a scikit-learn transformer for embeddings."""

from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import check_is_fitted

from drip_tf.auditing.bound.proof import Codes
from drip_tf.auditing.report.data import check_limit
from drip_tf.auditing.report.views import AuditReport
from drip_tf.data.vectors import check_vectors
from drip_tf.errors import DripError, notice
from drip_tf.io.atomic import PathLike
from drip_tf.names import option
from drip_tf.sanitizers.arrays import ArrayNoise, ArraySamples, content_of, people_named
from drip_tf.sanitizers.base import Arrays, Graph, Manifest, Sanitizer, State
from drip_tf.sanitizers.keys import pseudonyms
from drip_tf.sanitizers.series import FEWEST_TIMES
from drip_tf.sanitizers.settings import storable_seed, training_seed
from drip_tf.sanitizers.vector import settings
from drip_tf.sanitizers.vector.blend.mechanism import Blend
from drip_tf.sanitizers.vector.form import VectorForm
from drip_tf.sanitizers.vector.mmd import Ascent
from drip_tf.sanitizers.vector.projection import Projection
from drip_tf.sanitizers.vector.release import VectorMechanism, VectorRelease, codes_of
from drip_tf.sanitizers.vector.transport import Transport

if TYPE_CHECKING:
    from drip_tf.sanitizers.vector.fitting import FittedVectors, VectorFitting

_PLAIN_MECHANISMS = {"drip": Transport, "projection": Projection, "mmd": Ascent}


class VectorSanitizer(OneToOneFeatureMixin, Sanitizer):
    """Rewrite embeddings so that a service still reads them, but a secret cannot be inferred.

    With no service, the aim is verification by cosine, or else likeness to the raw vector.

    Args:
        legacy: The service: a fitted model, a function of vectors, or an `.onnx` or `.keras` file.
            The sanitizer learns to imitate it, and a model file does not hold it.
        threshold: The score at which the service decides, in place of its own.
        provable: Whether to release the service's answer alone, with a bound on every attacker.
        max_leak: The limit, 0.1 if not given. A model that leaks more does not release.
        method: "drip" holds against attackers who hold the sanitizer. "projection" and "mmd" are
            the closed-environment paper's, stop only models of raw vectors, and claim no limit.
        rank: The directions that "drip" or "projection" keeps, with no search and no limit. With
            "auto", "drip" keeps the fewest that still verify.
        sigma: The width of the kernel of "mmd". By default, the vectors' spread.
        step_size: For "mmd". Giving it selects the paper's plain ascent.
        iterations: Of "mmd": 30, or with `step_size` the paper's 10,000.
        checkpoint: A folder from which an interrupted `fit` of "projection" resumes.
        verbose: Whether to show progress.
        random_state: The seed of training alone. Release noise comes from the model's key.

    Attributes:
        audit_: The `AuditReport` of held-out people, or None if there were too few.
        limit_: The leak that the model claims to stay under, or None.
        reasons_: Why the limit was not shown to hold. Empty if it was.
        rank_: How many directions are kept.
        signal_: From 0 to 1: ρ, where those mix ρ of a vector with √(1 − ρ²) of noise.
        search_: The settings that were tried.
        private_: The first secret's name.
        classes_: Its classes, or none if it is a number.

    Examples:
        >>> sanitizer = VectorSanitizer(random_state=0)
        >>> sanitizer = sanitizer.fit(embeddings, private=gender, public=age_group)
    """

    _kind = "vector"
    _restored = ("_map", "_form")
    _dials = ("rank",)

    # What a pickle of an earlier format lacks.
    legacy: Any = None
    threshold: float | None = None
    provable = False
    _form = VectorForm()
    _other_secrets: tuple[str, ...] = ()
    _person: str | None = None  # the name under which `groups` came
    _rows_each = 1.0  # vectors of a person in training
    _fitted_on: int | None = None  # a hash of the vectors that a provable model was given

    def __init__(
        self,
        *,
        legacy: Any = None,
        threshold: float | None = None,
        provable: bool = False,
        max_leak: float | None = None,
        method: str = "drip",
        rank: int | str | None = None,
        sigma: float | None = None,
        step_size: float | None = None,
        iterations: int | None = None,
        checkpoint: PathLike | None = None,
        verbose: bool = False,
        random_state: int | None = None,
    ) -> None:
        self.legacy = legacy
        self.threshold = threshold
        self.provable = provable
        self.max_leak = max_leak
        self.method = method
        self.rank = rank
        self.sigma = sigma
        self.step_size = step_size
        self.iterations = iterations
        self.checkpoint = checkpoint
        self.verbose = verbose
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        private: Any = None,
        public: Any = None,
        scores: Any = None,
        groups: Any = None,
        audit: bool = True,
    ) -> Self:
        """Learn from labelled vectors.

        Args:
            X: (vectors, dimensions).
            y: Ignored beside `private`, so that a supervised Pipeline can pass its own label
                through. Without `private` it is the secret.
            private: Each vector's secret, as classes or numbers. Several come in a dict or a table.
            public: What the service predicts. Without `legacy` or `scores`, a stand-in learns it.
            scores: The number that the service gave each vector.
            groups: Each vector's person.
            audit: Whether to hold people out for `audit_`, which takes most of the time.

        Returns:
            This sanitizer, also where it is over its limit.

        Examples:
            >>> sanitizer = sanitizer.fit(embeddings, private=gender, public=age_group)
        """
        # A model that is only applied does not wait for the libraries that train and audit.
        from drip_tf.sanitizers.vector.fitting import VectorFitting
        from drip_tf.sanitizers.vector.task import read_task

        check_limit(self.max_leak)
        settings.check_method(self._method)
        settings.check_options(self._method, self.get_params(deep=False))
        seed = training_seed(self.random_state, Path(self.checkpoint) if self.checkpoint else None)
        task = read_task(
            X,
            private=_secret_among(y, private),
            public=public,
            scores=scores,
            groups=groups,
            legacy=self.legacy,
            threshold=self.threshold,
            generator=np.random.default_rng([seed, 1]),
        )
        self._fit(VectorFitting(task, self.get_params(deep=False), seed=seed, audits=audit))
        name = getattr(groups, "name", None)
        self._person = None if name is None else str(name)
        self._fitted_on = _hash_of(check_vectors(X, keep_type=True)) if self.provable else None
        return self

    def transform(
        self,
        X: Any,
        *,
        seed: int | None = None,
        offset: int = 0,
        key: bytes | None = None,
        groups: Any = None,
    ) -> np.ndarray:
        """Sanitize vectors. They need no labels.

        A vector's noise follows the key and its person, or its content where nobody is named. So a
        vector comes out the same in every release.

        Args:
            X: Vectors of the width that `fit` saw.
            seed: In place of the key. Without `groups`, noise then depends on a vector's position.
            offset: With `seed`, the position of the first vector.
            key: Secret bytes, in place of the model's own key.
            groups: Each vector's person. If `fit` saw several vectors of a person, those without
                one get more noise.

        Returns:
            The release, in the shape and number type of `X`. Zero vectors stay zero.

        Raises:
            LeakError: If the model is over its limit.

        Examples:
            >>> sanitizer.transform(new_embeddings).shape == new_embeddings.shape
            True
        """
        check_is_fitted(self)
        vectors = check_vectors(X, width=self.n_features_in_, keep_type=True)
        people = people_named(groups, len(vectors))
        samples = ArraySamples(self._secrets)
        release = self._begin_release(samples, seed, key, offset, named=groups is not None)
        released = release(vectors, people)
        self._check_series(samples.series)
        if finding := self._order_finding(samples.order):
            notice(f"{finding}. Shuffle them before they are sent.")
        return released

    def fit_transform(self, X: Any, y: Any = None, **labels: Any) -> np.ndarray:
        """`fit`, and then `transform` with the same `groups`.

        Args:
            X: (vectors, dimensions).
            y: As in `fit`.
            **labels: The keywords of `fit`.

        Returns:
            The release of `X`.

        Examples:
            >>> release = sanitizer.fit_transform(embeddings, private=gender, public=age_group)
        """
        return self.fit(X, y, **labels).transform(X, groups=labels.get("groups"))

    def pseudonyms(self, groups: Any, *, key: bytes | None = None) -> np.ndarray:
        """Name people by keyed stand-ins, which are the same in every release.

        Args:
            groups: Each vector's person.
            key: Secret bytes, in place of the model's own key.

        Returns:
            A text for each, which is empty where nobody is named.

        Examples:
            >>> len(set(sanitizer.pseudonyms([7, "007", 8])))
            2
        """
        check_is_fitted(self)
        people = people_named(groups, len(groups))
        own_key = self._release_key(key, None)
        assert own_key is not None and people is not None
        return np.array([name or "" for name in pseudonyms(own_key, people)], dtype=str)

    def _codes(self, X: Any) -> Codes | None:
        """For an audit's bound: all that a provable sanitizer's releases depend on, but noise."""
        if self._fitted_on is None:
            return None
        assert isinstance(self._map, Blend)
        vectors = check_vectors(X, width=self.n_features_in_, keep_type=True)
        objection = None
        if _hash_of(vectors) == self._fitted_on:
            objection = "the sanitizer was fitted on these very vectors. Audit other people's."
        codes = codes_of(self._map, vectors)
        return replace(codes, objection=objection, people_unknown=self._rows_each > 1)

    def audit(self, X: Any, *, private: Any, public: Any = None, groups: Any = None) -> AuditReport:
        """Release vectors, and set the informed attacker on them.

        Args:
            X: Raw vectors of people whom `fit` did not see.
            private: Each vector's secret.
            public: The label that the service predicts.
            groups: Each vector's person.

        Returns:
            An `AuditReport`.

        Examples:
            >>> sanitizer.audit(new_embeddings, private=new_gender).threat_model
            'informed'
        """
        from drip_tf.auditing.dispatch import audit

        check_is_fitted(self)
        seed = training_seed(self.random_state, None)
        return audit(
            X,
            self._release_for_audit(X, seed=seed, groups=groups),
            kind="vector",
            sanitizer=self,
            private=private,
            public=public,
            groups=groups,
            legacy=self.legacy,
            threshold=self.threshold if self.legacy is not None or public is not None else None,
            max_leak=self.max_leak,
            verbose=self.verbose,
        )

    @property
    def signal_(self) -> float:
        return self._map.signal if isinstance(self._map, Blend) else 1.0

    @property
    def _method(self) -> str:
        return "drip" if self.method == "auto" else self.method

    @property
    def _secrets(self) -> tuple[str, ...]:
        return (self.private_, *self._other_secrets)

    def _claimed_limit(self) -> float | None:
        return super()._claimed_limit() if self._method == "drip" else None

    def _adopt(self, fitting: "VectorFitting", result: "FittedVectors") -> None:
        data = fitting.data
        self._map: VectorMechanism = result.mechanism
        self._form = fitting.task.form
        self._other_secrets = tuple(secret.name for secret in data.private[1:])
        self._rows_each = len(data) / data.headcount
        self.method_ = self._method
        self.rank_ = result.mechanism.rank
        self.search_ = tuple(result.search)
        self.private_ = data.private[0].name
        self.classes_ = data.private[0].classes or ()
        self.n_features_in_ = data.records.shape[1]

    def _begin_release(
        self,
        samples: ArraySamples,
        seed: int | None,
        key: bytes | None,
        offset: int = 0,
        *,
        named: bool,
    ) -> VectorRelease:
        """Every release starts here. `named` says whether its vectors come with their people."""
        noise = self._array_noise(seed, key, offset)
        if 0 < self.signal_ < 1 and not named and self._rows_each >= FEWEST_TIMES:
            notice(
                "people had several vectors in training, and nobody is named here, so each vector "
                f"gets more noise. Name each vector's person with {option('groups')} to keep more."
            )
        return VectorRelease(self._map, self._form, noise, samples)

    def _audited_rows_each(self) -> float:
        return self._rows_each

    def _release_for_audit(self, X: Any, *, seed: int, groups: Any = None) -> np.ndarray:
        vectors = check_vectors(X, width=self.n_features_in_, keep_type=True)
        release = VectorRelease(self._map, self._form, ArrayNoise(None, seed))
        return release(vectors, people_named(groups, len(vectors)))

    def _graph(self) -> Graph:
        if isinstance(self._map, Ascent):
            raise DripError(
                'method "mmd" cannot be exported: it solves an optimisation over its training '
                "vectors for each input, and an export would hand those vectors out. "
                'Fit with method "drip" or "projection".'
            )
        from drip_tf.sanitizers.vector.graph import graph_of_vectors

        model, encoding = graph_of_vectors(self._map, self._form, self.n_features_in_)
        return Graph(model, {"kind": "vector", "method": self.method_, **encoding})

    def _stored(self) -> State:
        if isinstance(self._map, Ascent):
            notice(
                f"the model file holds {len(self._map.atoms):,} training vectors, each with its "
                f'"{self.private_}": method "mmd" needs them. Guard it like the training data.'
            )
        return super()._stored()

    def _settings(self) -> dict[str, Any]:
        stored = ("method", *settings.OPTIONS[self.method_])
        seed = {"random_state": storable_seed(self.random_state)}
        return {name: np.asarray(getattr(self, name)).item() for name in stored} | seed

    def _state(self) -> State:
        schema = {
            "private": self.private_,
            "classes": self.classes_,
            "other_secrets": self._other_secrets,
            "person": self._person,
            "rows_each": self._rows_each,
            "dimensions": self.n_features_in_,
            "form": asdict(self._form),
        }
        manifest = {
            "schema": schema,
            "method": self.method_,
            "search": self.search_,
            "reasons": self.reasons_,
            "fitted_on": self._fitted_on,
        }
        if isinstance(self._map, Blend):
            return State(manifest, self._map.arrays())
        names = [field.name for field in fields(self._map)]
        return State(manifest, {name: np.asarray(getattr(self._map, name)) for name in names})

    def _restore(self, manifest: Manifest, arrays: Arrays) -> None:
        schema = manifest["schema"]
        self.private_ = schema["private"]
        self.classes_ = tuple(schema["classes"])
        self.n_features_in_ = int(schema["dimensions"])
        self.method_ = manifest["method"]
        self.search_ = tuple(manifest["search"])
        self.reasons_ = list(manifest["reasons"])
        # Formats 1 and 2 have none of these.
        self._other_secrets = tuple(schema.get("other_secrets", ()))
        self._person = schema.get("person")
        self._rows_each = float(schema.get("rows_each", 1))
        self._form = VectorForm(**schema.get("form", {}))
        self._fitted_on = manifest.get("fitted_on")
        # A plain number was stored as an array without dimensions.
        parts: dict[str, Any] = {
            name: array if array.ndim else array.item() for name, array in arrays.items()
        }
        if "anchors" in parts:
            self._map = Blend.from_arrays(parts)
        else:
            self._map = _PLAIN_MECHANISMS[self.method_](**parts)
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


def _hash_of(vectors: np.ndarray) -> int:
    """It depends neither on their order nor on their type."""
    return int(content_of(vectors).sum())
