import numpy as np
import pytest

from drip_tf import DripError
from drip_tf.backend import keras
from drip_tf.data.labels import Label
from drip_tf.data.service import Service
from drip_tf.sanitizers.image.presets import Preset
from drip_tf.sanitizers.image.recipe import Recipe, release_model
from drip_tf.sanitizers.image.release import release
from drip_tf.sanitizers.image.task import ImageTask


def lit_middle(*, channels_first=False, dtype="float32", activation="sigmoid"):
    """A Keras model of pixels from 0 to 255, which says whether a tile's middle is lit."""
    images = keras.Input((3, 12, 10) if channels_first else (12, 10, 3), dtype=dtype)
    pixels = keras.layers.Rescaling(1 / 255)(images)
    middle = pixels[:, :, 4:8] if channels_first else pixels[:, 4:8]
    last = keras.layers.Dense(1, activation)
    model = keras.Model(images, last(keras.layers.Flatten()(middle)))
    last.set_weights([np.full((120, 1), 40 / 120), np.array([-40 * 140 / 255])])
    return model


def task_of(model, images, **options):
    return ImageTask.of_service(Service.of(model, images, **options), images, 0)


@pytest.mark.parametrize("channels_first", [False, True])
def test_a_keras_model_is_trained_through_in_its_own_range_and_layout(tiles, channels_first):
    images, _, public = tiles(60)
    model = lit_middle(channels_first=channels_first)
    task = task_of(model, images)
    np.testing.assert_array_equal(task.classes, public)
    own = images.transpose(0, 3, 1, 2) if channels_first else images
    np.testing.assert_allclose(task.service.network(images / 255), model(own), atol=1e-5)


def test_a_model_without_gradients_is_imitated(tiles):
    images, _, public = tiles(60)
    model = lit_middle()
    for opaque in (lit_middle(dtype="uint8"), model.predict_on_batch):
        task = task_of(opaque, images, task=Label.of(public))
        assert task.service is None
        np.testing.assert_array_equal(task.classes, public)


def test_a_number_is_kept_in_ranges_that_do_not_cross_its_threshold(tiles):
    images = tiles(300)[0]
    shade = images[:, 10].mean(axis=(1, 2))
    classes = task_of(lambda own: own[:, 10].mean(axis=(1, 2)), images, threshold=110.01).classes
    assert np.all(np.diff(classes[np.argsort(shade)]) >= 0)
    assert len(set(classes)) == 6
    assert not set(classes[shade > 110.01]) & set(classes[shade < 110.01])


def test_a_model_of_too_many_classes_is_refused(tiles):
    with pytest.raises(DripError, match="150 classes"):
        task_of(lambda own: np.eye(150)[: len(own)], tiles(150)[0])


@pytest.mark.slow
def test_the_renderer_learns_to_satisfy_the_users_model_and_leaves_it_as_it_was(tiles):
    images, secret, public = tiles(64)
    model = lit_middle()
    weights = model.get_weights()
    # Every image is to count as lit, to which nothing but the gradient of this model leads.
    service = task_of(model, images).service
    service = type(service)(service.network, service.loss, np.array([[0, 1]], "float32"), 1000)
    preset = Preset(width=0.125, reader_steps=1, mixer_steps=1, renderer_steps=60, batch_size=16)
    recipe = Recipe(images, [secret], None, preset, features="identity", service=service)
    recipe.start()
    sanitizer = release_model(recipe.basis, classes=1, width=0.125, lambda1=0)
    sanitizer.set_weights(recipe.finish(sanitizer.get_layer("renderer").get_layer("mixer")))
    losses = recipe.histories["renderer"]["service"]
    assert -losses[-1] < -losses[0] / 2
    assert release(sanitizer, images, seed=0)[public == 0, 4:8].mean() > 115
    assert model.trainable
    np.testing.assert_equal(model.get_weights(), weights)
