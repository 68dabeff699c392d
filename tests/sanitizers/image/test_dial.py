"""The blend and its search, with untrained mixers, which only add a little noise."""

from dataclasses import replace

import numpy as np
import pytest

from drip_tf.data.dataset import Dataset
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import Label
from drip_tf.networks import image_recipe
from drip_tf.sanitizers.image.classes import ClassMixing
from drip_tf.sanitizers.image.dial import Dial, held_shares
from drip_tf.sanitizers.image.presets import PRESETS
from drip_tf.sanitizers.image.recipe import Recipe, noise_level, release_model

COUNT = 4000
BASIS = image_recipe.Basis(
    np.full((8, 8, 1), 0.5, "float32"), np.eye(4, 64, dtype="float32") / 10, np.ones(4, "float32")
)


class Untrained(Recipe):
    """Its "images" are coefficients, followed by the class."""

    basis = BASIS
    classes = 2

    def mixer_inputs(self, images):
        return {"raw": images[:, :4], "public": self._one_hot(images[:, 4].astype(int))}

    def fit_mixer(self, lambda1):
        return image_recipe.mixer(BASIS, 2, noise=noise_level(lambda1), seed=0)


def people(count, tie=0.0, seed=0):
    """The first coefficient tells the secret, the second the class. The class leaks `tie`."""
    rng = np.random.default_rng(seed)
    secret = np.arange(count) % 2
    public = rng.random(count) < 0.5 + tie * (secret - 0.5)
    values = rng.normal(size=(count, 4))
    values[:, 0] += 2 * secret - 1
    values[:, 1] += 4 * public - 2
    return Dataset.of(np.column_stack([values, public]).astype("float32"), [Label.of(secret)])


def dial_for(taught, searched=None):
    recipe = Untrained(taught.records, [], None, PRESETS["quick"])
    inputs = recipe.mixer_inputs(taught.records)
    classes = ClassMixing.of(inputs["raw"], inputs["public"], taught.private, 0)
    return Dial(recipe, classes, taught, taught.take(np.arange(searched or 0)))


def codes(dial, found, data):
    mixer = dial._recipe.blended(found.mixer, found.lambda1, found.blend)
    noise = np.random.default_rng(5).normal(size=(len(data), mixer.input["noise"].shape[1]))
    return mixer({**dial._recipe.mixer_inputs(data.records), "noise": noise})["code"].numpy()


def gap(values, data):
    secret = data.private[0].values == 1
    return values[secret].mean(axis=0) - values[~secret].mean(axis=0)


def test_the_largest_components_are_held_most():
    shares = held_shares(np.array([8.0, 2.0, 1.0, 1.0]), hold=np.sqrt(1.375 / 4))
    np.testing.assert_allclose(shares, [1, 0.5, 0.25, 0.25])


def test_a_class_that_tells_the_secret_is_changed_for_the_fewest_images():
    dial = dial_for(people(COUNT, tie=0.3))
    found = dial.search(0.1)
    new = people(20_000, tie=0.3, seed=1)
    released = codes(dial, found, new)[:, -1]
    assert gap(new.records[:, 4], new) == pytest.approx(0.3, abs=0.02)
    assert abs(gap(released, new)) < 0.08
    # An oracle changes 12%, and changing classes at random takes 42%.
    assert 0.1 < np.mean(released != new.records[:, 4]) < 0.2
    assert released.mean() == pytest.approx(0.5, abs=0.02)


def test_a_class_that_tells_nothing_is_kept_and_the_gap_that_a_mixer_left_is_closed():
    dial = dial_for(people(COUNT))
    found = dial.search(0.1)
    new = people(20_000, seed=1)
    released = codes(dial, found, new)
    np.testing.assert_array_equal(released[:, -1], new.records[:, 4])
    assert found.hold == 1
    assert gap(new.records[:, 0], new) > 1.9
    assert abs(gap(released[:, 0], new)) < 0.2


def test_with_nothing_held_a_code_is_that_of_a_random_image_of_its_class():
    dial = dial_for(people(COUNT))
    found = dial.search(0.1)
    new = people(20_000, seed=1)
    whole = codes(dial, found, new)
    drawn = codes(dial, replace(found, blend=replace(found.blend, held=np.zeros(4, "f"))), new)
    for public in (0, 1):
        rows = new.records[:, 4] == public
        np.testing.assert_allclose(drawn[rows].mean(axis=0), whole[rows].mean(axis=0), atol=0.08)
        np.testing.assert_allclose(drawn[rows].std(axis=0), whole[rows].std(axis=0), atol=0.05)
        assert abs(np.corrcoef(drawn[rows, 2], new.records[rows, 2])[0, 1]) < 0.04


def test_fewer_people_to_learn_from_mean_less_is_held():
    few, more = (dial_for(people(count)).search(0.03).hold for count in (500, 2000))
    assert more / few == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize(
    ("leaks", "lambda1", "hold"),
    [
        ([0.095], 16, 1),  # luck explains it, so no likeness is given up
        ([0.3, 0.04], 16, 0.2),
        ([0.3, 0.3, 0.3, 0.3], 16, 0),  # on to the class alone
        ([0.0, 0.0, 0.2], 4, 1),
    ],
)
def test_the_search_holds_as_much_as_the_evidence_allows(leaks, lambda1, hold):
    dial = dial_for(people(COUNT), searched=10)
    found = iter(leaks)

    def judge(_):
        leak = next(found)
        return Estimate(leak, max(leak - 0.1, 0), leak + 0.1)

    dial._judge = judge
    chosen = dial.search(0.1)
    assert (chosen.lambda1, chosen.hold) == (lambda1, pytest.approx(hold))
    assert [point.leak for point in dial.tried] == leaks


def test_in_the_search_a_persons_images_share_new_noise_in_each_release():
    data = people(200)
    twice = data.take(np.arange(200).repeat(2))
    dial = dial_for(twice)
    first, same_person, again, _ = dial._codes(dial._recipe.fit_mixer(16), np.array([0, 1, 0, 1]))
    np.testing.assert_allclose(first, same_person, atol=1e-6)
    assert np.abs(first - again).max() > 0.1


def test_a_blend_that_changes_nothing_leaves_the_trained_networks_as_they_were():
    blend = dial_for(people(COUNT)).search(0.1).blend
    blend = replace(blend, means=0 * blend.means, centres=0 * blend.centres)
    plain, blended = (
        release_model(BASIS, classes=2, width=0.125, lambda1=0, blend=own) for own in (None, blend)
    )
    rng = np.random.default_rng(0)
    weights = [weight + rng.uniform(0, 0.02, weight.shape) for weight in plain.get_weights()]
    images = rng.integers(100, 156, size=(6, 8, 8, 1), dtype="uint8")
    releases = []
    for model in (plain, blended):
        model.set_weights(weights)
        releases.append(
            model({"raw": images / 255, "noise": np.zeros((6, model.input["noise"].shape[1]))})
        )
    assert np.ptp(releases[0]) > 0.05
    np.testing.assert_allclose(*releases, atol=1e-5)
