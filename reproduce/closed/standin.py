"""Made-up embeddings that stand in for those of faces. They are of nobody."""

import numpy as np

from closed.embeddings import Embeddings

# Lengths are in units of the typical distance from a person to the mean of their class.
_CLASS_DISTANCE = 0.4
_POSE_DISTANCE = 0.6
_ORIGIN_DISTANCE = 1.5
_SPECTRUM_DECAY = 0.35  # the k-th direction varies by k to minus this power
_CLASS_STRETCH = 0.25  # the deviation of the logarithm by which a class scales each direction
_MOST_PER_PERSON = 5


def standin_vectors(
    people: int = 1500, *, dimensions: int = 96, classes: int = 2, seed: int = 0
) -> Embeddings:
    """One to five vectors of each person. "gender" takes `classes` values.

    As in real embeddings, they lie off the origin, and the classes differ in covariance as well as
    in mean, so that removing a direction or two does not stop a nonlinear attacker.
    """
    generator = np.random.default_rng(seed)
    spread = np.arange(1, dimensions + 1) ** -_SPECTRUM_DECAY
    spread /= np.linalg.norm(spread)
    rotation, _ = np.linalg.qr(generator.normal(size=(dimensions, dimensions)))
    class_directions, _ = np.linalg.qr(generator.normal(size=(dimensions, classes)))
    class_means = _CLASS_DISTANCE * class_directions.T
    stretch = np.exp(_CLASS_STRETCH * generator.normal(size=(classes, dimensions)))
    offset = _ORIGIN_DISTANCE * generator.normal(size=dimensions) / np.sqrt(dimensions)

    gender = generator.permutation(people) % classes
    traits = generator.normal(size=(people, dimensions)) * spread * stretch[gender]
    faces = class_means[gender] + traits @ rotation

    photographs = generator.integers(1, _MOST_PER_PERSON + 1, people)
    identity = generator.permutation(np.repeat(np.arange(people), photographs))
    poses = generator.normal(size=(len(identity), dimensions)) * spread
    vectors = offset + faces[identity] + _POSE_DISTANCE * poses @ rotation
    return {
        "embedding": vectors.astype(np.float32),
        "identity": identity,
        "gender": gender[identity],
    }
