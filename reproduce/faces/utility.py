"""What a release keeps: two age models' accuracy, and likeness to the raw faces."""

from functools import cache

import numpy as np
from common.results import Scores

from drip_tf.auditing.images import fidelity
from drip_tf.backend import keras
from drip_tf.networks.blocks import Shape
from drip_tf.networks.resnet import perceptual_features
from faces.experiment import Experiment, accuracy, accuracy_with_interval
from faces.methods import Release

_BATCH = 100


def score_utility(experiment: Experiment, release: Release) -> Scores:
    test = experiment.split.test
    released = release.faces("test")
    scores = {
        **accuracy_with_interval("age_accuracy", experiment.legacy.scores(released), test.elder),
        "unseen_age_accuracy": accuracy(experiment.unseen_legacy.scores(released), test.elder),
        "match_rate": fidelity.match_rate(test.pixels, released),
        "sharpness": fidelity.sharpness(test.pixels, released),
    }
    if release.row != "raw":
        scores["psnr"] = fidelity.psnr(test.pixels, released)
    if experiment.features == "imagenet":
        scores["frechet"] = fidelity.frechet_distance(_textures(test.pixels), _textures(released))
    return scores


def _textures(pixels: np.ndarray) -> np.ndarray:
    """The 128 channel means of ImageNet ResNet-18's second stage, for each face."""
    means = []
    for start in range(0, len(pixels), _BATCH):
        batch = pixels[start : start + _BATCH] / np.float32(255)
        means.append(_second_stage(pixels.shape[1:]).predict_on_batch(batch).mean(axis=(1, 2)))
    return np.concatenate(means)


@cache
def _second_stage(shape: Shape) -> keras.Model:
    return perceptual_features(shape, stages=2)
