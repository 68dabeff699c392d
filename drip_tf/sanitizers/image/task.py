"""What a release must still show: the public label, or the answers of the user's model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.cluster import KMeans

from drip_tf.backend import keras, keras_defaults, tf
from drip_tf.data.images import MOST_CLASSES
from drip_tf.data.labels import Label
from drip_tf.data.service import Service
from drip_tf.data.service.feeds import ImageFeed
from drip_tf.errors import DripError

_BINS = 5  # of a number, since its exact value could carry the secret
_CLUSTERS = 12  # of several numbers
_TRIED_IMAGES = 8


@dataclass(frozen=True)
class Differentiable:
    """The user's model as a network of images from 0 to 1, and what it should say of each class."""

    network: keras.Model
    loss: str
    answers: np.ndarray  # (classes, outputs)
    weight: float = 1.0  # which gives its loss the scale of a cross-entropy


@dataclass(frozen=True)
class ImageTask:
    """`classes` numbers each training image's class from 0. Every class occurs."""

    classes: np.ndarray
    service: Differentiable | None = None

    @classmethod
    def of_label(cls, label: Label) -> Self:
        return cls(_numbered(label.values if label.classes else _bins(label.values)))

    @classmethod
    def of_service(cls, service: Service, images: np.ndarray, seed: int) -> Self:
        """The classes are its decisions, or else ranges of its numbers."""
        rule = service.rule
        scores = service.scores(images)
        if rule.classes is not None:
            decisions = rule.decide(scores)
            classes = _numbered(decisions)
            answers = np.eye(rule.outputs)[np.unique(decisions)]
            loss = "crossentropy" if rule.probabilities else "logits"
            weight = 1.0
        else:
            classes = _ranges(scores, rule.threshold, seed)
            answers = np.array([scores[classes == own].mean(axis=0) for own in np.unique(classes)])
            loss = "mse"
            weight = 1 / max(float(scores.var(axis=0).mean()), 1e-12)
        if len(answers) > MOST_CLASSES:
            raise DripError(
                f"the legacy model decides on {len(answers)} classes, and a release can show "
                f"{MOST_CLASSES}. Give a function that merges them."
            )
        network = _with_gradients(service, images)
        if network is None:
            return cls(classes)
        return cls(classes, Differentiable(network, loss, answers.astype("float32"), weight))


def _numbered(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _bins(values: np.ndarray) -> np.ndarray:
    return np.searchsorted(np.quantile(values, np.arange(1, _BINS) / _BINS), values)


def _ranges(scores: np.ndarray, threshold: float | None, seed: int) -> np.ndarray:
    """No range holds scores from both sides of the threshold."""
    if scores.shape[1] == 1:
        is_yes = threshold is not None and scores[:, 0] >= threshold
        return _numbered(2 * _bins(scores[:, 0]) + is_yes)
    count = min(_CLUSTERS, len(np.unique(scores, axis=0)))
    return _numbered(KMeans(count, n_init=3, random_state=seed).fit_predict(scores))


@keras_defaults()
def _with_gradients(service: Service, images: np.ndarray) -> keras.Model | None:
    """None unless the service is a Keras model of one output, with a gradient for its pixels."""
    feed = service.feed
    if not isinstance(feed, ImageFeed) or feed.model.network is None:
        return None
    pixels = keras.Input(images.shape[1:])
    fed = pixels * feed.white
    if feed.channels_first:
        fed = keras.ops.transpose(fed, (0, 3, 1, 2))
    fed = keras.ops.reshape(fed, (-1, *feed.shape))
    tried = tf.constant(images[:_TRIED_IMAGES] / np.float32(255))
    try:
        network = keras.Model(pixels, feed.model.network(fed))
        with tf.GradientTape() as tape:
            tape.watch(tried)
            answers = network(tried, training=False)
            total = tf.reduce_sum(tf.square(answers))
        gradient = tape.gradient(total, tried)
    except Exception:  # the user's layers may raise anything, and the model can still be imitated
        return None
    if gradient is None or not tf.is_tensor(answers):
        return None
    return network if np.isfinite(gradient).all() and np.any(gradient) else None
