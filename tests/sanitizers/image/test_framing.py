import numpy as np
import pytest
from faces.standin import standin_faces
from scipy import ndimage

from drip_tf import DripError, DripWarning
from drip_tf.sanitizers.image.framing import Framing


@pytest.fixture(scope="module")
def faces():
    return standin_faces(500).pixels


@pytest.fixture(scope="module")
def framing(faces):
    return Framing.learn(faces[:400], np.random.default_rng(0))


def scenery(count):
    clouds = np.random.default_rng(0).normal(size=(count, 64, 64, 1))
    return (128 + 400 * ndimage.gaussian_filter(clouds, (0, 3, 3, 0))).clip(0, 255).astype("uint8")


def from_afar(faces):
    photographs = scenery(len(faces))
    photographs[:, 16:48, 16:48] = faces[:, ::2, ::2]
    return photographs


def test_new_faces_pass_in_any_light_and_a_pixel_off(framing, faces):
    for images in (faces[400:], faces[400:] // 3, np.roll(faces[400:], 1, axis=2)):
        assert len(framing.misfits(images)) <= 2


@pytest.mark.parametrize(
    "change",
    [from_afar, lambda faces: np.roll(faces, 14, axis=2), lambda faces: np.rot90(faces, 1, (1, 2))],
    ids=["far", "aside", "sideways"],
)
def test_photographs_that_are_not_aligned_are_refused_by_name(framing, faces, change):
    with pytest.raises(DripError, match=r"not aligned as the training images were: \d+\.jpg"):
        framing.check(change(faces[400:]), [f"{number}.jpg" for number in range(100)])


def test_one_misfit_is_refused_alone_and_named_among_many(framing, faces):
    misfit = np.roll(faces[:1], 20, axis=2)
    with pytest.raises(DripError, match="1 of 1 "):
        framing.check(misfit)
    with pytest.warns(DripWarning, match="image 0"):
        framing.check(np.concatenate([misfit, faces[400:]]))
    with pytest.raises(DripError, match="not aligned"):
        framing.check(np.concatenate([from_afar(faces[:25]), faces[400:]]))


def test_images_with_no_framing_in_common_get_a_notice_and_no_check():
    with pytest.warns(DripWarning, match="no layout in common"):
        assert Framing.learn(scenery(400), np.random.default_rng(0)) is None
