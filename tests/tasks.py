"""Generated embeddings with a task, and with a secret that no linear eraser removes."""

import numpy as np


def task_vectors(people, *, classes=2, each=1, tie=0.0, width=24, seed=0):
    """The secret moves a vector and changes its spread. With `tie` it also sways the task."""
    generator = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), each)
    secret = (generator.permutation(people) % 2)[person]
    age = generator.uniform(20, 80, people)[person]
    task = generator.integers(classes, size=len(person))
    task = np.where(generator.random(len(person)) < tie, secret, task)
    latent = 0.6 * generator.normal(size=(people, width))[person]
    latent += 0.8 * generator.normal(size=latent.shape)
    latent[:, 0] += 3 * secret
    latent[:, 1] *= 1 + 2 * secret
    latent[:, 2] += (age - 50) / 10
    latent[:, 3 : 3 + classes] += 2.5 * np.eye(classes)[task]
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(width, width)))[0]
    vectors = (1 + latent @ rotation).astype("float32")
    return {"embedding": vectors, "secret": secret, "age": age, "task": task, "person": person}
