import numpy as np
import pytest
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.metrics.pairwise import cosine_similarity

from drip_tf import DripError
from drip_tf.data.people import read_people, sample_people
from drip_tf.data.splits import split_people
from drip_tf.data.verification import Pairs


def people(count, seed):
    """Three noisy vectors of each person, and whose each is."""
    generator = np.random.default_rng(seed)
    person = np.repeat(np.arange(count), 3)
    centres = generator.normal(size=(count, 8))
    noise = 0.8 * generator.normal(size=(len(person), 8))
    return centres[person] + noise, person


def test_scores_equal_scikit_learns_over_all_pairs():
    gallery, person = people(80, 0)
    probes = gallery + 0.3 * np.random.default_rng(1).normal(size=gallery.shape)
    probes[:7] = 0  # ties
    upper = np.triu_indices(len(person), 1)
    same = (person[:, None] == person)[upper]
    cosine = cosine_similarity(probes, gallery)[upper]
    false_accepts, true_accepts, _ = roc_curve(same, cosine, drop_intermediate=False)
    pairs = Pairs.of(probes, person, gallery=gallery)
    assert pairs.auc == pytest.approx(roc_auc_score(same, cosine), abs=1e-6)
    for rate in (1e-3, 0.05):
        assert pairs.true_accepts(rate) == pytest.approx(true_accepts[false_accepts <= rate].max())


def test_a_constant_release_verifies_nobody():
    pairs = Pairs.of(np.ones((30, 1)), np.arange(30) // 3)
    assert pairs.auc == 0.5
    assert pairs.true_accepts() == 0


def test_the_interval_is_as_wide_as_the_auc_varies_between_samples():
    samples = [Pairs.of(*people(40, seed)) for seed in range(60)]
    estimates = [pairs.auc_interval(np.random.default_rng(0)) for pairs in samples]
    width = np.mean([estimate.high - estimate.low for estimate in estimates])
    spread = np.std([estimate.value for estimate in estimates])
    assert width == pytest.approx(2 * 1.96 * spread, rel=0.3)


def test_a_person_whose_vectors_disagree_stands_out():
    vectors, person = people(30, 0)
    vectors[:3] = 0
    vectors[:3, :2] = [[1, 0], [-1, 1], [-1, -1]]
    own = Pairs.of(vectors, person).auc_by_person()
    assert own[0] < 0.3
    assert min(own, key=own.get) == 0


def test_verification_needs_a_genuine_pair():
    with pytest.raises(DripError, match="two vectors of one"):
        Pairs.of(np.eye(3), np.arange(3))


def test_splits_and_samples_keep_people_whole():
    generator = np.random.default_rng(0)
    person = np.arange(900) // 3
    classes = (person % 10 == 0).astype(int)
    held = split_people(classes, person, 0.3, generator)
    assert set(person[held]).isdisjoint(person[~held])
    for label in (0, 1):
        assert held[classes == label].mean() == pytest.approx(0.3, abs=0.02)

    sampled = person[sample_people(person, 300, generator)]
    assert set(np.bincount(sampled)) == {0, 3}


def test_rows_without_an_identity_are_not_one_person():
    assert read_people(np.array(["a", "", "a", " "]), 4).tolist() == [0, 1, 0, 2]
