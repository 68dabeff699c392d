import huggingface_hub
import numpy as np
import pytest
from matplotlib import cbook
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image
from scipy.signal import correlate

from drip_tf import DripError
from drip_tf.networks import resnet

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def tensors():
    try:
        return resnet.imagenet_weights()
    except DripError as error:
        pytest.skip(str(error))


@pytest.mark.slow
def test_it_has_the_parameters_of_resnet_18_and_knows_a_uniform(tensors):
    model = resnet.resnet18((224, 224, 3), 1000, imagenet=True)
    assert sum(np.prod(weight.shape) for weight in model.trainable_weights) == 11_689_512
    with cbook.get_sample_data("grace_hopper.jpg") as file:
        picture = np.asarray(Image.open(file).resize((224, 224), Image.Resampling.BICUBIC))
    # On some processors oneDNN is hundreds of times slower on a batch of one.
    logits = model(np.stack([picture, picture]) / 255)[0]
    best = np.argsort(logits)[::-1]
    assert set(best[:2]) == {652, 834}  # of 1,000 classes, "military uniform" and "suit"


def test_the_first_features_are_pytorchs_down_to_the_padding(tensors):
    image = np.random.default_rng(0).random((16, 16, 3))
    standardised = (image - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    padded = np.pad(standardised, [(3, 3), (3, 3), (0, 0)])
    kernels = tensors["conv1.weight"].transpose(0, 2, 3, 1)
    maps = np.dstack([correlate(padded, kernel, "valid")[::2, ::2] for kernel in kernels])
    maps = (maps - tensors["bn1.running_mean"]) / np.sqrt(tensors["bn1.running_var"] + 1e-5)
    maps = np.maximum(maps * tensors["bn1.weight"] + tensors["bn1.bias"], 0)
    maps = np.pad(maps, [(1, 1), (1, 1), (0, 0)])
    windows = sliding_window_view(maps, (3, 3), axis=(0, 1))[::2, ::2]
    features = resnet.perceptual_features((16, 16, 3), stages=0)
    np.testing.assert_allclose(features(image[None])[0], windows.max(axis=(3, 4)), atol=1e-3)


def test_the_download_is_pinned_and_a_failure_names_the_way_to_do_without(monkeypatch):
    revisions = []

    def offline(*args, revision, token):
        revisions.append(revision)
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(DripError, match=r"ConnectionError.*--features identity"):
        resnet.perceptual_features((8, 8, 1), stages=0)
    assert revisions == ["491b427b45c94c7fb0e78b5474cc919aff584bbf"]
