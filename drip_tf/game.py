"""Algorithm 1: one Keras model that plays eq. 3, max L − λ1·P − λ2·R, for any choice of terms."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

# Keras loads a saved game only if its layers are registered, which importing them does.
import drip_tf.networks  # noqa: F401
from drip_tf.backend import keras, keras_defaults, supports_xla, tf
from drip_tf.errors import DripError, notice
from drip_tf.noise import fresh_seed
from drip_tf.objectives.base import Batch, Term, serializable
from drip_tf.training.inputs import (
    as_batch,
    check_rows,
    feed,
    noise_shapes,
    release_noise,
    training_noise,
)
from drip_tf.training.nan_guard import NonFiniteSteps, StopOnNaN
from drip_tf.training.replicas import replica_share

Terms = Term | Sequence[Term]
Scores = dict[str, tf.Tensor]
_RELEASE_BATCH = 1024


@serializable
class Game(keras.Model):
    """A sanitizer and the terms that judge it, trained by `compile` and `fit` like any Keras model.

    It plays eq. 3, max L − λ1·P − λ2·R, by Algorithm 1.

    Args:
        sanitizer: A functional model f(x, ξ) with inputs `[x, noise]`, or with named inputs. Those
            whose name starts with "noise" are drawn from N(0, I) unless the data has them, and the
            others come from the data. It returns X̃, or a dict that has X̃ under "sanitized".
        utility: The term or terms L, which the sanitizer raises.
        privacy: The term or terms P, which it lowers.
        regularizers: The term or terms R, which it lowers.
        lambda1: The weight of P.
        lambda2: The weight of R.
        ramp_steps: The steps over which λ1 grows from 0.
        adversary_steps: The steps of the privacy terms' networks, per step of the sanitizer.
        players_first: If False, the sanitizer is scored before the other players learn from the
            batch. That departs from Algorithm 1, and is better where an adversary can memorise one
            batch.
        seed: The seed of the training noise.
        **kwargs: For `keras.Model`, such as `name`.

    Attributes:
        sanitizer: The model f.
        lambda1: A variable, so that `assign` needs no new `compile`.
        lambda2: A variable too.

    Examples:
        >>> game = Game(
        ...     dense_sanitizer(3),
        ...     utility=Distortion(weight=10),
        ...     privacy=VariationalPrivacy(mlp(3, 2)),
        ...     lambda1=10,
        ... )
    """

    @keras_defaults()
    def __init__(
        self,
        sanitizer: keras.Model,
        *,
        utility: Terms = (),
        privacy: Terms = (),
        regularizers: Terms = (),
        lambda1: float = 1.0,
        lambda2: float = 1.0,
        ramp_steps: int = 0,
        adversary_steps: int = 1,
        players_first: bool = True,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if min(lambda1, lambda2, ramp_steps) < 0 or adversary_steps < 1:
            raise DripError(
                "lambda1, lambda2 and ramp_steps must be 0 or more, and adversary_steps 1 or more."
            )
        _warn_of_float16(sanitizer)
        # Saved games find their weights by the names of these attributes.
        self.sanitizer = sanitizer
        self.utility = _as_list(utility)
        self.privacy = _as_list(privacy)
        self.regularizers = _as_list(regularizers)
        self.lambda1 = self._add_lambda("lambda1", lambda1)
        self.lambda2 = self._add_lambda("lambda2", lambda2)
        self.ramp_steps = ramp_steps
        self.adversary_steps = adversary_steps
        self.players_first = players_first
        self.seed = fresh_seed() % 2**31 if seed is None else int(seed)
        self.trackers = _trackers(self.terms)
        self.non_finite = NonFiniteSteps([term.name for term in self.terms])
        # An attacker asks for many releases, and an eager call costs more than its arithmetic.
        self.release_function = tf.function(self._release, reduce_retracing=True)
        self.built = True

    @property
    def terms(self) -> list[Term]:
        return [*self.utility, *self.privacy, *self.regularizers]

    def train_step(self, data: Any) -> Scores:
        """Lines 3 to 6 of Algorithm 1."""
        theta = self.sanitizer.trainable_variables
        with tf.GradientTape() as tape:
            # Line 3: draw noise and sanitize. This one pass serves every player.
            batch = self._sanitize(data, training=True)
            if self.players_first:
                # Lines 4 and 5: estimate the terms and update φ, τ and D, with θ fixed.
                with tape.stop_recording():
                    self._train_players(batch)
            # Line 6: update θ, with the others fixed.
            scores = self._score(batch, training=True)
            loss = replica_share([scores["loss"], *self.sanitizer.losses])
        self.optimizer.apply(tape.gradient(loss, theta), theta)
        if not self.players_first:
            self._train_players(batch)
        return self._log(batch, scores)

    def _sanitize(self, data: Any, training: bool) -> Batch:
        """The batch, with its noise ξ and with X̃ = f(X, ξ)."""
        batch = as_batch(data)
        if not all(name in batch for name in noise_shapes(self.sanitizer)):
            rows = tf.shape(batch["raw"])[0]
            step = self.optimizer.iterations
            batch = training_noise(self.sanitizer, rows, seed=self.seed, step=step) | batch
        return batch | self(batch, training=training)

    def _train_players(self, batch: Batch) -> None:
        """Eq. 5, 7 and 9: each term's own network raises that term."""
        batch = {name: tf.stop_gradient(values) for name, values in batch.items()}
        for term in self.terms:
            if term.name not in self.player_optimizers:
                continue
            optimizer = self.player_optimizers[term.name]
            variables = term.player_variables
            steps = self.adversary_steps if term in self.privacy else 1
            for _ in range(steps):
                with tf.GradientTape() as tape:
                    loss = replica_share([term.player_loss(batch), *term.losses])
                optimizer.apply(tape.gradient(loss, variables), variables)

    def _score(self, batch: Batch, training: bool) -> Scores:
        """Each term's value, and under "loss" minus the objective of eq. 3."""
        scores = {
            term.name: tf.cast(term(batch, training=training), "float32") for term in self.terms
        }
        utility = _weighted_sum(self.utility, scores)
        privacy = _weighted_sum(self.privacy, scores)
        regularizer = _weighted_sum(self.regularizers, scores)
        objective = utility - self._ramp() * self.lambda1 * privacy - self.lambda2 * regularizer
        return {"loss": -objective, **scores}

    def _ramp(self) -> tf.Tensor:
        """The share of λ1 that applies at this step."""
        step = tf.cast(self.optimizer.iterations + 1, "float32")
        return tf.minimum(step / max(self.ramp_steps, 1), 1.0)

    def _log(self, batch: Batch, scores: Scores) -> Scores:
        self.non_finite.update_state(batch["sanitized"], scores)
        for name, score in scores.items():
            self.trackers[name].update_state(score)
        return {name: self.trackers[name].result() for name in scores}

    def test_step(self, data: Any) -> Scores:
        batch = self._sanitize(data, training=False)
        return self._log(batch, self._score(batch, training=False))

    def call(self, batch: Batch, training: bool = False) -> Batch:
        """Run the sanitizer on a batch that already has its noise."""
        output = self.sanitizer(feed(self.sanitizer, batch), training=training)
        return output if isinstance(output, dict) else {"sanitized": output}

    @keras_defaults()
    def sanitize(
        self, raw: Any, *, seed: int | None = None, batch_size: int = _RELEASE_BATCH, **inputs: Any
    ) -> np.ndarray:
        """Release an array.

        Args:
            raw: X, with one record a row.
            seed: The seed of the noise, which is fresh if none is given.
            batch_size: The records in one pass.
            **inputs: The sanitizer's other inputs, by name.

        Returns:
            X̃, as an array of float32.

        Examples:
            >>> game.sanitize(x, seed=0).shape
            (200, 3)
        """
        check_rows(self.sanitizer, raw)
        data = {"raw": raw, **inputs}
        releases = []
        for start in range(0, len(raw), batch_size):
            rows = slice(start, start + batch_size)
            batch = {name: np.asarray(values)[rows] for name, values in data.items()}
            noise = release_noise(self.sanitizer, len(batch["raw"]), seed=seed, offset=start)
            release = self.release_function(feed(self.sanitizer, noise | batch))
            releases.append(release.numpy())
        return np.concatenate(releases)

    def _release(self, inputs: Any) -> tf.Tensor:
        output = self.sanitizer(inputs, training=False)
        return tf.cast(output["sanitized"] if isinstance(output, dict) else output, "float32")

    def transform(self, raw: Any, *, seed: int | None = None) -> np.ndarray | pd.DataFrame:
        """`sanitize` under the name that `audit` calls.

        Args:
            raw: An array or a DataFrame.
            seed: The seed of the noise, which is fresh if none is given.

        Returns:
            X̃. A DataFrame keeps its index and columns.

        Examples:
            >>> list(game.transform(pd.DataFrame(x, columns=["a", "b", "c"])))
            ['a', 'b', 'c']
        """
        if not isinstance(raw, pd.DataFrame):
            return self.sanitize(raw, seed=seed)
        release = self.sanitize(raw.to_numpy(), seed=seed)
        columns = raw.columns if release.shape == raw.shape else None
        return pd.DataFrame(release, index=raw.index, columns=columns)

    def predict(self, x: Any, batch_size: int | None = None, **display: Any) -> np.ndarray:
        """`sanitize` under Keras's name. Each call draws fresh noise.

        Args:
            x: Whatever `fit` takes.
            batch_size: The records in one pass.
            **display: Ignored, such as Keras's `verbose`.

        Returns:
            X̃, as an array of float32.

        Examples:
            >>> game.predict({"raw": x}).shape
            (200, 3)
        """
        if isinstance(x, tf.data.Dataset):
            return np.concatenate([self.predict(batch) for batch in x])
        return self.sanitize(**as_batch(x), batch_size=batch_size or _RELEASE_BATCH)

    @keras_defaults()
    def compile(
        self, optimizer: Any = "adam", *, player_optimizer: Any = None, **kwargs: Any
    ) -> None:
        """Give each player its optimizer.

        Args:
            optimizer: The sanitizer's.
            player_optimizer: Each other player gets its own copy of this, or else of `optimizer`.
            **kwargs: For Keras's `compile`. `jit_compile=True` applies where XLA is supported.

        Examples:
            >>> game.compile("adam", player_optimizer="rmsprop")
        """
        kwargs.setdefault("auto_scale_loss", False)
        if kwargs.get("jit_compile") is True:
            kwargs["jit_compile"] = supports_xla()
        super().compile(optimizer=optimizer, **kwargs)
        template = keras.optimizers.get(player_optimizer or self.optimizer)
        config = keras.optimizers.serialize(template)
        players = [term for term in self.terms if term.player_variables]
        self.player_optimizers = {
            term.name: keras.optimizers.deserialize(config) for term in players
        }
        # Keras restores only optimizers that are built.
        if not self.optimizer.built:
            self.optimizer.build(self.sanitizer.trainable_variables)
        for term in players:
            self.player_optimizers[term.name].build(term.player_variables)
        # The fused loop keeps its traced steps here, as Keras's does in `train_function`.
        self.fused_train_function: Any = None

    def check(self, data: Mapping[str, Any]) -> None:
        """Raise a `DripError` if a term cannot learn from these arrays."""
        for term in self.terms:
            term.check(dict(data))

    def fit(
        self,
        x: Any = None,
        y: Any = None,
        *args: Any,
        callbacks: Sequence[keras.callbacks.Callback] | None = None,
        **kwargs: Any,
    ) -> keras.callbacks.History:
        """Keras's `fit`, which here checks labels first, and names a term that turns NaN.

        Args:
            x: A dict of arrays ("raw", "private", "public", ...), a data set of such dicts, or the
                raw array.
            y: With a raw array, the secret.
            *args: For Keras's `fit`.
            callbacks: Keras callbacks.
            **kwargs: For Keras's `fit`, such as `batch_size` and `epochs`.

        Returns:
            Keras's `History`, with each term's value and, as "loss", minus the objective.

        Examples:
            >>> x = np.random.default_rng(0).uniform(size=(200, 3))
            >>> history = game.fit({"raw": x, "private": x[:, 0] > 0.5}, batch_size=100, verbose=0)
            >>> sorted(history.history)
            ['distortion', 'loss', 'variational_privacy']
        """
        self.check(as_batch((x, y)))
        callbacks = [StopOnNaN(self.non_finite), *(callbacks or ())]
        return super().fit(x, y, *args, callbacks=callbacks, **kwargs)

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        return list(self.trackers.values())

    def get_config(self) -> dict[str, Any]:
        arguments = {
            "sanitizer": self.sanitizer,
            "utility": list(self.utility),
            "privacy": list(self.privacy),
            "regularizers": list(self.regularizers),
            "lambda1": float(self.lambda1.numpy()),
            "lambda2": float(self.lambda2.numpy()),
            "ramp_steps": self.ramp_steps,
            "adversary_steps": self.adversary_steps,
            "players_first": self.players_first,
            "seed": self.seed,
            "name": self.name,
        }
        return keras.saving.serialize_keras_object(arguments)

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(**keras.saving.deserialize_keras_object(config, custom_objects))

    def get_compile_config(self) -> dict[str, Any] | None:
        config = super().get_compile_config()
        if self.compiled and self.player_optimizers:
            first = next(iter(self.player_optimizers.values()))
            config["player_optimizer"] = keras.optimizers.serialize(first)
        return config

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # Keras's own would build the sanitizer's optimizer for the weights of every player.
        self.compile(**keras.saving.deserialize_keras_object(config))

    def _add_lambda(self, name: str, value: float) -> keras.Variable:
        initializer = keras.initializers.Constant(value)
        return self.add_weight(shape=(), initializer=initializer, trainable=False, name=name)


def _as_list(terms: Terms) -> list[Term]:
    return [terms] if isinstance(terms, Term) else list(terms)


def _weighted_sum(terms: Sequence[Term], scores: Scores) -> tf.Tensor:
    return sum(term.weight * scores[term.name] for term in terms)


def _trackers(terms: Sequence[Term]) -> dict[str, keras.metrics.Mean]:
    names = [term.name for term in terms]
    trackers = {name: keras.metrics.Mean(name) for name in ["loss", *names]}
    if len(trackers) <= len(names):
        raise DripError(
            f"terms are logged by name, and two share one: {names}. Pass name= to one of them."
        )
    return trackers


def _warn_of_float16(sanitizer: keras.Model) -> None:
    if any(layer.compute_dtype == "float16" for layer in sanitizer.layers):
        notice(
            "the sanitizer computes in float16, where small gradients vanish, since a game does "
            "not scale its loss. Build it after keras.config.set_dtype_policy('mixed_bfloat16') "
            "or ('float32')."
        )
