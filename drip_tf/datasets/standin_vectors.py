"""Made-up embeddings that stand in for those of faces. They are of nobody."""

import numpy as np

from drip_tf.datasets.embeddings import Embeddings


def standin_vectors(
    people: int = 1500, *, dimensions: int = 96, classes: int = 2, seed: int = 0
) -> Embeddings:
    """One to five vectors of each person. "gender" takes `classes` values.

    As in real embeddings, they lie off the origin, and the classes differ in covariance as well as in mean,
    so that removing a direction or two does not stop a nonlinear attacker.
    """
    generator = np.random.default_rng(seed)
    spread = np.arange(1, dimensions + 1) ** -0.35
    spread /= np.linalg.norm(spread)
    rotation = np.linalg.qr(generator.normal(size=(dimensions, dimensions)))[0]
    means = 0.4 * np.linalg.qr(generator.normal(size=(dimensions, classes)))[0].T
    stretch = np.exp(0.25 * generator.normal(size=(classes, dimensions)))
    offset = 1.5 * generator.normal(size=dimensions) / np.sqrt(dimensions)
    gender = generator.permutation(people) % classes
    faces = (
        means[gender]
        + (generator.normal(size=(people, dimensions)) * spread * stretch[gender]) @ rotation
    )
    identity = generator.permutation(np.repeat(np.arange(people), generator.integers(1, 6, people)))
    poses = 0.6 * (generator.normal(size=(len(identity), dimensions)) * spread) @ rotation
    vectors = (offset + faces[identity] + poses).astype(np.float32)
    return {"embedding": vectors, "identity": identity, "gender": gender[identity]}
