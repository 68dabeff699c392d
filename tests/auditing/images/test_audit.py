import numpy as np
import pandas as pd
import pytest
from faces.standin import standin_faces
from scipy import ndimage

from drip_tf import DripError, audit
from drip_tf.auditing.images.alignment import check_alignment
from drip_tf.auditing.images.models import Labelled, NetworkModel, PixelModel, skill
from drip_tf.data.images import as_pixels, finer_levels, mirror_keeps

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def faces():
    return standin_faces(300).pixels


def stripes(count, seed=0):
    """Noise, in stripes for the second class. Their phase is random, so no linear model sees it."""
    rng = np.random.default_rng(seed)
    secret = rng.permutation(count) % 2
    pattern = (
        np.array([-50, 50] * 4)[:, None] * (secret * rng.choice([-1, 1], count))[:, None, None]
    )
    return rng.normal(0, 8, (count, 8, 8)) + 128, pattern, secret


def test_the_cnn_finds_what_the_release_hides_from_a_linear_model_and_not_what_it_removed():
    noise, pattern, secret = stripes(150)
    corner = np.zeros_like(noise)
    removed = np.random.default_rng(1).permutation(150) % 2
    corner[:, :3] = 40 * removed[:, None, None]
    raw, release = (noise + pattern + corner).astype(np.uint8), (noise + pattern).astype(np.uint8)
    private = pd.DataFrame(
        {"stripes": np.where(np.arange(150) < 140, secret, np.nan), "corner": removed}
    )
    report = audit(raw, release, private=private, features="identity")
    kept, gone = (
        {(a.attacker, a.threat_model, a.data): a.leak.value for a in s.attacks}
        for s in report.secrets
    )
    assert kept["cnn", "retrained", "release"] > 0.9
    assert kept["linear", "retrained", "release"] < 0.3
    assert gone["linear", "retrained", "raw"] > 0.9
    assert report.secrets[1].leak.value < 0.3
    assert (report.verdict(), report.secrets[0].rows) == ("fail", 140)
    assert "ResNet-18" in report.summary()


def test_the_informed_attacker_learns_from_a_new_release_of_other_images_in_each_epoch():
    noise, pattern, secret = stripes(260)
    raw = (noise + pattern).astype(np.uint8)
    generator = np.random.default_rng(0)
    released = []

    def sanitizer(images):
        released.append(len(images))
        return images + generator.integers(20, size=images.shape, dtype=np.uint8)

    options = {"sanitizer": sanitizer, "train": (raw[60:], secret[60:]), "features": "identity"}
    report = audit(raw[:60], sanitizer(raw[:60]), private=secret[:60], **options)
    (cnn,) = [a for a in report.secrets[0].attacks if a.attacker == "cnn" and "informed" in a.view]
    assert cnn.leak.value > 0.9
    assert sum(released) > 20 * 260
    assert (report.threat_model, report.secrets[0].rows) == ("informed", 60)


def test_a_network_learns_a_number_on_its_own_scale_and_stops_by_itself():
    shade = np.random.default_rng(0).uniform(1000, 1200, 200).astype("float32")
    data = Labelled(
        np.broadcast_to((shade - 1000).astype(np.uint8)[:, None, None, None], (1, 200, 8, 8, 1)),
        shade,
    )
    for model in (PixelModel(0), NetworkModel(0)):
        model.fit(data.take(np.arange(120)), data.take(np.arange(120, 150)))
        assert (
            np.abs(model.scores(data.draws[0, 150:])[:, 0] - shade[150:]).mean() < 25
        )  # guessing is off by 50
    assert model.patience < len(model.history) < model.most_rounds


def test_skill_is_twice_the_auc_less_one():
    assert (
        skill(np.array([[0.9, 0.1], [0.6, 0.4], [0.65, 0.35], [0.2, 0.8]]), np.array([0, 0, 1, 1]))
        == 0.5
    )


def test_images_are_mirrored_only_if_that_keeps_their_label(faces):
    lit_from_left = faces[:, :, :32].mean(axis=(1, 2, 3)) > faces[:, :, 32:].mean(axis=(1, 2, 3))
    assert not mirror_keeps(faces, lit_from_left.astype(int))
    assert mirror_keeps(faces, faces.mean(axis=(1, 2, 3)))


@pytest.mark.parametrize("blur", [0, 2])
def test_a_release_in_another_order_is_refused_even_when_blurred(faces, blur):
    release = ndimage.gaussian_filter(faces, (0, blur, blur, 0))
    assert check_alignment(faces, release) == []
    half_moved = np.concatenate([release[:150], np.roll(release[150:], 1, axis=0)])
    for moved in (release[::-1], half_moved):
        with pytest.raises(DripError, match="another place"):
            audit(faces, moved, private=np.arange(300) % 2)


def test_another_count_is_refused(faces):
    with pytest.raises(DripError, match="one for one"):
        audit(faces, faces[1:], private=np.arange(300) % 2)


def test_other_images_or_blank_ones_get_a_warning(faces):
    for release in (standin_faces(300, seed=1).pixels, np.zeros_like(faces)):
        assert "looks unrelated" in check_alignment(faces, release)[0]


def test_every_number_type_gives_the_same_pixels(faces):
    for images in (faces[..., 0], faces / 255, faces.astype(np.uint16) * 257, faces.astype(int)):
        np.testing.assert_array_equal(as_pixels(images), faces)


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (np.full((2, 8, 8), 200.0), "from 0 to 1"),
        (np.full((2, 8, 8), np.nan), "from 0 to 1"),
        (np.full((2, 8, 8), 200, np.uint16), "from 0 to 65535"),
        (np.zeros((2, 3, 8, 8), np.uint8), "1 or 3"),
        (np.zeros((64, 64, 3), np.uint8), r"image\[None\]"),
        (np.zeros((1, 300, 300), np.uint8), "8 to 256"),
        ([np.zeros((8, 8)), np.zeros((9, 9))], "differ in size"),
    ],
)
def test_pixels_that_could_be_misread_are_refused(images, message):
    with pytest.raises(DripError, match=message):
        as_pixels(images)


def test_what_float_images_hold_between_two_levels_is_attacked_too():
    generator = np.random.default_rng(0)
    secret = np.arange(60) % 2
    raw = generator.integers(255, size=(60, 8, 8)) / 255
    assert finer_levels(raw) is None
    release = raw + 0.001 * secret[:, None, None]
    assert audit(raw, release, private=secret, features="identity").leak > 0.95


def test_the_differences_between_a_persons_images_are_attacked(hasty_attackers):
    """Shared noise hides each image, but one class varies more within a person."""
    generator = np.random.default_rng(0)
    person = np.arange(480) // 4
    secret = person % 2
    shared = generator.normal(128, 30, 120)[person]
    shades = shared + generator.normal(size=480) * np.where(secret, 8, 1)
    images = np.broadcast_to(shades.clip(0, 255)[:, None, None], (480, 8, 8)).astype(np.uint8)
    with hasty_attackers():
        report = audit(images, images, private=secret, groups=person, features="identity")
    leaks = {a.attacker: a.leak.value for a in report.secrets[0].attacks if a.data == "release"}
    assert leaks["linear"] < 0.3
    assert report.leak > 0.8
