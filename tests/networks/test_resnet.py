import huggingface_hub
import numpy as np
import pytest
from matplotlib import cbook
from PIL import Image
from scipy.signal import correlate

from drip_tf import DripError
from drip_tf.backend import keras
from drip_tf.networks import resnet


@pytest.fixture(scope="module")
def tensors():
    try:
        return resnet.imagenet_weights()
    except DripError as error:
        pytest.skip(str(error))


def test_it_has_the_parameters_of_resnet_18_and_knows_a_uniform(tensors):
    model = resnet.resnet18((224, 224, 3), 1000, imagenet=True)
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == 11_689_512
    with cbook.get_sample_data("grace_hopper.jpg") as file:
        picture = np.asarray(Image.open(file).resize((224, 224), Image.Resampling.BICUBIC))
    best = np.argsort(model(picture[None] / 255)[0])[::-1]
    assert set(best[:2]) == {652, 834}  # of 1,000 classes, "military uniform" and "suit"


def test_the_first_features_are_pytorchs_down_to_the_padding(tensors):
    image = np.random.default_rng(0).random((16, 16, 3))
    padded = np.pad(
        (image - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225], [(3, 3), (3, 3), (0, 0)]
    )
    maps = np.dstack(
        [
            correlate(padded, k.transpose(1, 2, 0), "valid")[::2, ::2]
            for k in tensors["conv1.weight"]
        ]
    )
    maps = (maps - tensors["bn1.running_mean"]) / np.sqrt(tensors["bn1.running_var"] + 1e-5)
    maps = np.pad(
        np.maximum(maps * tensors["bn1.weight"] + tensors["bn1.bias"], 0), [(1, 1), (1, 1), (0, 0)]
    )
    pooled = [
        [maps[r : r + 3, c : c + 3].max(axis=(0, 1)) for c in range(0, 8, 2)]
        for r in range(0, 8, 2)
    ]
    np.testing.assert_allclose(
        resnet.perceptual_features((16, 16, 3), stages=0)(image[None])[0], pooled, atol=1e-3
    )


@pytest.mark.parametrize(
    ("shape", "stride", "padding"), [((2, 2), 1, "same"), ((4, 3), 1, "same"), ((6, 5), 2, "valid")]
)
def test_the_matrix_product_on_small_maps_is_the_convolution(shape, stride, padding):
    maps = np.random.default_rng(0).normal(size=(2, *shape, 4)).astype("float32")
    options = {
        "strides": stride,
        "padding": padding,
        "kernel_initializer": keras.initializers.HeNormal(0),
    }
    ours, theirs = (layer(5, 3, **options)(maps) for layer in (resnet._Conv2D, keras.layers.Conv2D))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_a_failed_download_names_the_way_to_do_without(monkeypatch):
    def offline(*args):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *args: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(DripError, match="--features identity"):
        resnet.perceptual_features((8, 8, 1), stages=0)
