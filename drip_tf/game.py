"""Algorithm 1: one Keras model that plays eq. 3, max L − λ1·P − λ2·R, for any choice of terms."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from drip_tf import noise
from drip_tf.backend import keras, tf
from drip_tf.errors import DripError
from drip_tf.objectives.base import Batch, Term, serializable
from drip_tf.training.nan_guard import NonFiniteSteps, StopOnNaN

Terms = Term | Sequence[Term]
_ROLES = ("utility", "privacy", "regularizers")


@serializable
class Game(keras.Model):
    """A sanitizer and the terms that judge it, trained by `compile` and `fit` like any Keras model.

    `sanitizer` is a functional model f(x, ξ) with inputs `[x, noise]`, or with named inputs: those whose name
    starts with "noise" are drawn from N(0, I) unless the data has them, and the others come from the data. It
    returns X̃, or a dict that has X̃ under "sanitized". `fit` takes a dict of arrays ("raw", "private", "public", ...)
    or a data set of such dicts; `fit(x, s)` is short for "raw" and "private".

    λ1 grows from 0 over `ramp_steps`. The privacy terms' networks take `adversary_steps` per step of the
    sanitizer. `lambda1` and `lambda2` are variables, so they can be assigned without compiling again.

    With `players_first=False` the sanitizer is scored before the other players learn from the batch, not after.
    That departs from Algorithm 1, and is better where an adversary can learn one batch by heart.
    """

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
        super().__init__(**{"dtype": "float32", **kwargs})
        if min(lambda1, lambda2, ramp_steps) < 0 or adversary_steps < 1:
            raise DripError(
                "lambda1, lambda2 and ramp_steps must be 0 or more, and adversary_steps 1 or more."
            )
        self.sanitizer = sanitizer
        self.utility, self.privacy, self.regularizers = (
            [terms] if isinstance(terms, Term) else list(terms)
            for terms in (utility, privacy, regularizers)
        )
        names = ["loss", *(term.name for term in self.terms)]
        if len(set(names)) < len(names):
            raise DripError(
                f"terms are logged by name, and two share one: {names[1:]}. Pass name= to one of them."
            )
        self.lambda1, self.lambda2 = (
            self.add_weight(
                shape=(), initializer=keras.initializers.Constant(value), trainable=False, name=name
            )
            for name, value in (("lambda1", lambda1), ("lambda2", lambda2))
        )
        self.ramp_steps, self.adversary_steps, self.players_first = (
            ramp_steps,
            adversary_steps,
            players_first,
        )
        self.seed = noise.fresh_seed() % 2**31 if seed is None else int(seed)
        self.trackers = {name: keras.metrics.Mean(name) for name in names}
        self.non_finite = NonFiniteSteps(
            ["the sanitizer's output", *(f'the term "{name}"' for name in names[1:])]
        )
        self.built = True

    @property
    def terms(self) -> list[Term]:
        return [*self.utility, *self.privacy, *self.regularizers]

    def compile(
        self, optimizer: Any = "adam", *, player_optimizer: Any = None, **kwargs: Any
    ) -> None:
        """`optimizer` trains the sanitizer. Each other player gets its own copy of it, or of `player_optimizer`."""
        super().compile(optimizer=optimizer, **{"auto_scale_loss": False, **kwargs})
        template = keras.optimizers.serialize(
            keras.optimizers.get(player_optimizer or self.optimizer)
        )
        players = {term.name: term.player_variables for term in self.terms if term.player_variables}
        self.player_optimizers = {name: keras.optimizers.deserialize(template) for name in players}
        # Keras restores only optimizers that are built.
        if not self.optimizer.built:
            self.optimizer.build(self.sanitizer.trainable_variables)
        for name, variables in players.items():
            self.player_optimizers[name].build(variables)
        self._compile_config.config["player_optimizer"] = template
        self._fused_steps: Any = None  # traced on first use, by `training.train`

    def train_step(self, data: Any) -> dict[str, tf.Tensor]:
        with tf.GradientTape() as tape:
            batch = self._sanitize(
                data, training=True
            )  # line 3: one forward pass serves every player
            if self.players_first:
                with tape.stop_recording():
                    self._train_players(batch)  # line 5: φ, τ and D, with θ fixed
            values = self._score(batch, training=True)  # line 4
            loss = tf.add_n([values["loss"], *self.sanitizer.losses]) / _replicas()
        variables = self.sanitizer.trainable_variables
        self.optimizer.apply(
            tape.gradient(loss, variables), variables
        )  # line 6: θ, with the others fixed
        if not self.players_first:
            self._train_players(batch)
        return self._log(batch, values)

    def test_step(self, data: Any) -> dict[str, tf.Tensor]:
        batch = self._sanitize(data, training=False)
        return self._log(batch, self._score(batch, training=False))

    def _train_players(self, batch: Batch) -> None:
        batch = {key: tf.stop_gradient(value) for key, value in batch.items()}
        for term in (term for term in self.terms if term.name in self.player_optimizers):
            for _ in range(self.adversary_steps if term in self.privacy else 1):
                with tf.GradientTape() as tape:
                    loss = tf.add_n([term.player_loss(batch), *term.losses]) / _replicas()
                variables = term.player_variables
                self.player_optimizers[term.name].apply(tape.gradient(loss, variables), variables)

    def _score(self, batch: Batch, training: bool) -> dict[str, tf.Tensor]:
        """Each term's value, and under "loss" minus the objective of eq. 3."""
        values = {
            term.name: tf.cast(term(batch, training=training), "float32") for term in self.terms
        }
        utility, privacy, regularizers = (
            sum(term.weight * values[term.name] for term in getattr(self, role)) for role in _ROLES
        )
        ramp = tf.minimum(
            tf.cast(self.optimizer.iterations + 1, "float32") / max(self.ramp_steps, 1), 1.0
        )
        return {
            "loss": -(utility - ramp * self.lambda1 * privacy - self.lambda2 * regularizers),
            **values,
        }

    def _sanitize(self, data: Any, training: bool) -> Batch:
        x, y, _ = keras.utils.unpack_x_y_sample_weight(data)
        batch = dict(x) if isinstance(x, dict) else {"raw": x}
        if y is not None:
            batch.update(y if isinstance(y, dict) else {"private": y})
        if not all(name in batch for name in self._noise_shapes()):
            batch = {**self._noise(tf.shape(batch["raw"])[0], self.optimizer.iterations), **batch}
        return {**batch, **self(batch, training=training)}

    def _noise(self, rows: Any, step: Any) -> Batch:
        """Noise follows from the seed and the step, so a resumed game neither replays nor skips any."""
        replica = tf.cast(tf.distribute.get_replica_context().replica_id_in_sync_group, "int64")
        drawn = {}
        for index, (name, shape) in enumerate(self._noise_shapes().items()):
            # XLA reads only the lower 32 bits of a key, so that is where the streams must differ.
            stream = (self.seed % 2**32 + 0x9E3779B1 * (index + 1024 * replica)) % 2**32
            drawn[name] = tf.random.stateless_normal(
                [rows, *shape], [stream, tf.cast(step, "int64")]
            )
        return drawn

    def _noise_shapes(self) -> dict[str, tuple[int, ...]]:
        inputs = self.sanitizer.input
        named = (
            inputs
            if isinstance(inputs, dict)
            else dict(zip(("raw", "noise"), self.sanitizer.inputs, strict=False))
        )
        return {
            name: tuple(named[name].shape[1:]) for name in sorted(named) if name.startswith("noise")
        }

    def call(self, batch: Batch, training: bool = False) -> Batch:
        """Run the sanitizer on a batch that already has its noise."""
        inputs = self.sanitizer.input
        names = list(inputs) if isinstance(inputs, dict) else ["raw", *self._noise_shapes()]
        if missing := [name for name in names if name not in batch]:
            raise DripError(
                f"the sanitizer needs {missing}, and the data has only {list(batch)}. Add it to the dict."
            )
        fed = {name: batch[name] for name in names}
        output = self.sanitizer(
            fed if isinstance(inputs, dict) else list(fed.values()), training=training
        )
        return output if isinstance(output, dict) else {"sanitized": output}

    def sanitize(
        self, raw: Any, *, seed: int | None = None, batch_size: int = 1024, **inputs: Any
    ) -> np.ndarray:
        """X̃ for an array, with fresh noise unless `seed` is given. `inputs` are the sanitizer's other inputs."""
        shapes, parts = self._noise_shapes(), []
        edges = np.cumsum([0, *(int(np.prod(shape)) for shape in shapes.values())])
        for start in range(0, len(raw), batch_size):
            batch = {
                name: np.asarray(rows[start : start + batch_size])
                for name, rows in {"raw": raw, **inputs}.items()
            }
            draws = noise.normal(len(batch["raw"]), int(edges[-1]), seed=seed, offset=start)
            for (name, shape), part in zip(
                shapes.items(), np.split(draws, edges[1:], axis=1), strict=False
            ):
                batch[name] = part.reshape(-1, *shape)
            parts.append(tf.cast(self(batch)["sanitized"], "float32").numpy())
        return np.concatenate(parts)

    def _log(self, batch: Batch, values: dict[str, tf.Tensor]) -> dict[str, tf.Tensor]:
        output = tf.reduce_mean(tf.cast(batch["sanitized"], "float32"))
        self.non_finite.update_state([output, *(values[term.name] for term in self.terms)])
        for name, value in values.items():
            self.trackers[name].update_state(value)
        return {name: self.trackers[name].result() for name in values}

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        return list(self.trackers.values())

    def fit(
        self, *args: Any, callbacks: Sequence[keras.callbacks.Callback] | None = None, **kwargs: Any
    ) -> Any:
        """Keras's `fit`, which here stops with the term's name if one turns NaN."""
        return super().fit(
            *args, callbacks=[StopOnNaN(self.non_finite), *(callbacks or ())], **kwargs
        )

    def get_config(self) -> dict[str, Any]:
        parts = {
            "sanitizer": self.sanitizer,
            **{role: list(getattr(self, role)) for role in _ROLES},
        }
        numbers = {
            name: getattr(self, name)
            for name in ("name", "ramp_steps", "adversary_steps", "players_first", "seed")
        }
        weights = {"lambda1": float(self.lambda1.numpy()), "lambda2": float(self.lambda2.numpy())}
        return {**keras.saving.serialize_keras_object(parts), **numbers, **weights}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        return cls(
            **{
                key: keras.saving.deserialize_keras_object(v, custom_objects)
                for key, v in config.items()
            }
        )

    def compile_from_config(self, config: dict[str, Any]) -> None:
        # Keras's own would build the sanitizer's optimizer for the weights of every player.
        self.compile(**keras.saving.deserialize_keras_object(config))


def _replicas() -> int:
    """Optimizers add the replicas' gradients up, so each replica's loss is divided by their number."""
    return tf.distribute.get_strategy().num_replicas_in_sync
