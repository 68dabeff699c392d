import numpy as np
import pytest
from closed.embeddings import take
from closed.standin import standin_vectors
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold, cross_val_predict

from drip_tf import VectorSanitizer


@pytest.fixture(scope="session")
def halves():
    def make(people, **options):
        data = standin_vectors(people, **{"dimensions": 32, **options})
        first = data["identity"] < people // 2
        return take(data, first), take(data, ~first)

    return make


@pytest.fixture(scope="session")
def faces(halves):
    return halves(500)


@pytest.fixture(scope="session")
def fit():
    def fitted(data, *, audit=False, **options):
        sanitizer = VectorSanitizer(**{"random_state": 0, **options})
        return sanitizer.fit(
            data["embedding"], private=data["gender"], groups=data["identity"], audit=audit
        )

    return fitted


@pytest.fixture(scope="session")
def retrained():
    """The accuracy of a fresh attacker, by code that is not the audit's."""

    def accuracy(attacker, release, data):
        scaled = (release - release.mean(axis=0)) / np.std(release, axis=0).mean()
        named = cross_val_predict(
            attacker, scaled, data["gender"], groups=data["identity"], cv=GroupKFold(3)
        )
        return balanced_accuracy_score(data["gender"], named)

    return accuracy
