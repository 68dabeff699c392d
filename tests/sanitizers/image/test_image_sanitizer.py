import json
import pickle
import re
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import drip_tf
from drip_tf import DripError, DripWarning, ImageSanitizer
from drip_tf.auditing.images.models import Labelled, PixelModel, skill
from drip_tf.backend import tf
from drip_tf.errors import LeakError
from drip_tf.sanitizers.base import graph_of
from drip_tf.sanitizers.image import recipe
from drip_tf.sanitizers.image.fitting import ImageFitting
from drip_tf.training import checkpoints

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")]

QUICK = {"preset": "quick", "features": "identity"}


def service(images):
    """The probability that the middle is lit."""
    return expit((images[:, 4:8].mean(axis=(1, 2, 3)) - 140) / 5)


def probe(images, label):
    data = Labelled(images[None], label)
    rows = np.arange(len(label))
    model = PixelModel(2).fit(data.take(rows[:600]), data.take(rows[600:800]))
    return skill(model.scores(images[800:]), label[800:])


@pytest.fixture(scope="module")
def fitted(tiles, hasty_attackers):
    """Under the default limit, for a service that is a function."""
    images, secret, public = tiles(1500)
    private = pd.Series(np.where(secret, "Woman", "Man"), name="gender")
    with hasty_attackers():
        sanitizer = ImageSanitizer(**QUICK, legacy=service, random_state=0)
        return sanitizer.fit(images, private=private, public=public)


def twin_of(sanitizer, **changes):
    """A copy that shares its networks, with these changes to its mechanism."""
    twin = object.__new__(ImageSanitizer)
    vars(twin).update(vars(sanitizer))
    twin._mechanism = replace(sanitizer._mechanism, **changes)
    vars(twin._mechanism)["model"] = sanitizer._mechanism.model
    return twin


def with_leak(sanitizer, leak):
    twin = twin_of(sanitizer)
    (secret,) = twin.audit_.secrets
    found = replace(secret.leak, value=leak, low=leak - 0.02, high=leak + 0.02)
    attacks = tuple(replace(attack, leak=found) for attack in secret.attacks)
    twin.audit_ = replace(twin.audit_, secrets=(replace(secret, attacks=attacks),))
    return twin


def test_a_fresh_probe_loses_the_secret_and_the_service_keeps_its_answers(fitted, tiles):
    images, secret, public = tiles(2800, seed=1)
    release = fitted.transform(images, seed=0)
    assert probe(images, secret) > 0.99
    assert abs(probe(release, secret)) < 0.15
    assert np.mean((service(release) > 0.5) == public) > 0.95
    assert np.corrcoef(images[:, 10, 5, 1], release[:, 10, 5, 1])[0, 1] > 0.9
    assert 0 < fitted.hold_ < 1
    assert fitted.search_[-1].hold == fitted.hold_


def test_the_stored_audit_scores_the_users_model_on_held_out_images(fitted):
    (secret,) = fitted.audit_.secrets
    assert (secret.name, secret.rows) == ("gender", pytest.approx(300, abs=2))
    assert secret.strongest(data="raw").value > 0.9 > 0.2 > fitted.audit_.leak
    accuracy = next(row for row in fitted.audit_.utility if row.metric == "accuracy")
    assert accuracy.raw == 1
    assert accuracy.legacy > 0.95
    assert not fitted.audit_.services[0].stand_in


def test_an_image_has_one_release_wherever_it_comes(fitted, tiles):
    images = tiles(40)[0]
    release = fitted.transform(images)
    again = [39, 3, 3]
    np.testing.assert_array_equal(fitted.transform(images[again]), release[again])
    other = fitted.transform(images, key=b"another key, as long as need be")
    assert not (other == release).all(axis=(1, 2, 3)).any()


def test_a_persons_images_share_their_noise_in_any_spelling_of_the_name(fitted, tiles):
    image = tiles(1)[0][0]
    retouched = image.copy()
    retouched[0, 0, 0] += 1
    images = np.stack([image, retouched, retouched, retouched])
    release = fitted.transform(images, groups=["007", 7.0, "8", None]).astype(int)
    same, another, nobody = np.abs(release[1:] - release[0]).max(axis=(1, 2, 3))
    assert same <= 1 < min(another, nobody)


def test_under_a_seed_chunks_change_nothing(fitted, tiles):
    images = tiles(50)[0]
    spans = ((0, 1), (1, 1), (1, 41), (41, 50))
    chunks = [fitted.transform(images[a:b], seed=7, offset=a) for a, b in spans]
    np.testing.assert_array_equal(np.concatenate(chunks), fitted.transform(images, seed=7))


def test_a_model_over_its_limit_releases_and_exports_nothing_until_that_is_accepted(fitted, tiles):
    leaky = with_leak(fitted, 0.4)
    images = tiles(3)[0]
    for use in (lambda: leaky.transform(images), lambda: graph_of(leaky)):
        with pytest.raises(LeakError, match=r"0\.40.*accept_leak"):
            use()
    assert leaky._release_for_audit(images, seed=0).shape == images.shape
    np.testing.assert_array_equal(
        leaky.accept_leak(0.45).transform(images), fitted.transform(images)
    )


def test_far_more_images_of_each_person_than_were_audited_are_refused(fitted, tiles):
    images = tiles(540, each=9)[0]
    people = np.arange(540) // 9
    with pytest.raises(LeakError, match=r"9\.0 times as many"):
        with_leak(fitted, 0.08).transform(images, groups=people)
    used_to_it = twin_of(with_leak(fitted, 0.08), images_each=9.0)
    assert len(used_to_it.transform(images, groups=people)) == 540
    with pytest.raises(DripError, match="needs each image's person"):
        used_to_it.transform(images)


def test_images_in_the_order_of_their_secret_get_a_notice(fitted, tiles, recwarn):
    images, secret, _ = tiles(300, seed=2)
    fitted.transform(images)
    assert not [warning for warning in recwarn if "order" in str(warning.message)]
    with pytest.warns(DripWarning, match='order.*"gender"'):
        fitted.transform(images[np.argsort(secret)])


def test_images_that_are_laid_out_in_another_way_are_refused(fitted, tiles):
    with pytest.raises(DripError, match="not aligned as the training images were"):
        fitted.transform(np.roll(tiles(20)[0], 3, axis=1))


@pytest.mark.parametrize(("dtype", "white"), [(np.float32, 1), (np.uint16, 65535), (np.int64, 255)])
def test_a_release_has_the_number_type_of_its_input(fitted, tiles, dtype, white):
    images = tiles(3)[0]
    release = fitted.transform((images * (white / 255)).astype(dtype))
    assert release.dtype == dtype
    np.testing.assert_allclose(release, fitted.transform(images) * (white / 255), rtol=1e-6)


def test_a_saved_or_pickled_sanitizer_gives_the_same_release(fitted, tiles, tmp_path):
    images = tiles(20)[0]
    fitted.save(tmp_path / "a.drip")
    for twin in (drip_tf.load(tmp_path / "a.drip"), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(twin.transform(images), fitted.transform(images))
        assert (twin.audit_, twin.private_, twin.shape_) == (fitted.audit_, ["gender"], (12, 10, 3))
        assert (twin.hold_, twin.search_) == (fitted.hold_, fitted.search_)
        with pytest.raises(DripError, match="not aligned"):
            twin.transform(np.roll(images, 3, axis=1))
    (tmp_path / "a.drip.key").unlink()
    with pytest.raises(DripError, match="is missing"):
        drip_tf.load(tmp_path / "a.drip").transform(images)


def test_a_clone_is_unfitted_and_keeps_the_service(fitted, tiles):
    twin = clone(fitted)
    assert twin.legacy is service
    with pytest.raises(NotFittedError):
        twin.transform(tiles(1)[0])


def test_a_file_that_asks_for_a_huge_network_is_refused(fitted, tmp_path):
    fitted.save(tmp_path / "a.drip")
    with (
        zipfile.ZipFile(tmp_path / "a.drip") as good,
        zipfile.ZipFile(tmp_path / "b.drip", "w") as bad,
    ):
        manifest = json.loads(good.read("manifest.json"))
        manifest["network"]["width"] = 1e4
        bad.writestr("manifest.json", json.dumps(manifest))
        for name in good.namelist()[1:]:
            bad.writestr(name, good.read(name))
    with pytest.raises(DripError, match="damaged"):
        drip_tf.load(tmp_path / "b.drip")


def test_the_exported_graph_is_the_release(fitted, tiles):
    model, encoding = graph_of(fitted)
    images = tiles(4)[0]
    draws = drip_tf.noise.normal(4, model.input["noise"].shape[1], seed=2)
    found = model({"raw": images / 255, "noise": draws}) * 255
    np.testing.assert_allclose(found, fitted.transform(images, seed=2), atol=0.51)
    assert "(images, 12, 10, 3)" in encoding["raw"]


def test_an_interrupted_fit_resumes_and_ends_as_if_it_had_not_stopped(tiles, tmp_path, monkeypatch):
    images, secret, _ = tiles(60)
    grey = images[..., 0]
    amount = np.where(np.arange(60) < 58, secret + images[:, 9, 0, 0] / 99, np.nan)

    def fit(**options):
        sanitizer = ImageSanitizer(**QUICK, steps=3, method="hsic", random_state=0, **options)
        with pytest.warns(DripWarning, match="2 image.* lack a label"):
            return sanitizer.fit(grey, amount).transform(grey, seed=0)

    write = checkpoints.Checkpoint.write
    written = []

    def killed(checkpoint, *args):
        write(checkpoint, *args)
        written.append(checkpoint.path.stem)
        if written.count("renderer") == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN_CHECKPOINTS", 0)
    monkeypatch.setattr(checkpoints.Checkpoint, "write", killed)
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoint=tmp_path)
    before = len(written)
    resumed = fit(checkpoint=tmp_path)
    assert written[before:] == ["renderer"] * 2
    assert resumed.shape == grey.shape
    np.testing.assert_array_equal(resumed, fit())


@pytest.fixture
def untrained(monkeypatch):
    """Runs `fit` up to its first training, and returns its `ImageFitting`."""

    def stop(*_):
        raise KeyboardInterrupt

    def begin(sanitizer, *arguments, **options):
        with pytest.raises(KeyboardInterrupt) as stopped:
            sanitizer.fit(*arguments, **options)
        owners = (entry.locals.get("self") for entry in stopped.traceback)
        return next(owner for owner in owners if isinstance(owner, ImageFitting))

    monkeypatch.setattr(recipe.Recipe, "start", stop)
    return begin


@pytest.mark.parametrize(
    ("preset", "gpus", "warned"),
    [("paper", [], True), ("paper", ["GPU:0"], False), ("cpu", [], False)],
)
def test_the_paper_preset_says_how_long_it_takes_without_a_gpu(
    preset, gpus, warned, untrained, monkeypatch, recwarn
):
    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: gpus)
    untrained(ImageSanitizer(preset=preset), np.zeros((40, 64, 64), np.uint8), np.arange(40) % 2)
    notices = " ".join(str(warning.message) for warning in recwarn)
    assert bool(re.search(r"no GPU.* roughly \d+ hours", notices)) == warned


@pytest.mark.parametrize(
    ("people", "sizes"),
    [(100, [100, 0, 0]), (1000, [700, 100, 200]), (15_000, [13_500, 500, 1000])],
)
def test_training_search_and_audit_share_no_person(people, sizes, untrained):
    person = np.arange(3 * people) % people
    images = np.zeros((3 * people, 8, 8), np.uint8)
    fitting = untrained(ImageSanitizer(), images, private=person % 2, groups=person)
    parts = [set(person[rows]) for rows in (fitting.training, fitting.searched, fitting.audited)]
    assert list(map(len, parts)) == pytest.approx(sizes, abs=2)
    assert sum(map(len, parts)) == people


@pytest.mark.parametrize(
    ("options", "labelled", "message"),
    [
        ({"preset": "gpu"}, {}, "unknown preset"),
        ({"method": "magic"}, {}, "unknown method"),
        ({"features": "vgg"}, {}, "unknown features"),
        ({"max_leak": 0.1, "lambda1": 1}, {}, "one of the two"),
        ({"steps": 0}, {}, "whole number"),
        ({"threshold": 0.7}, {}, "legacy="),
        ({"legacy": lambda images: np.ones(len(images))}, {}, "same answer"),
        ({}, {"private": None}, "needs the secret"),
        ({}, {"private": "gender"}, "Pass the labels"),
        ({}, {"private": [0, 1]}, "2 values for 120 images"),
        ({}, {"private": [f"id{n}" for n in range(120)]}, "identifier"),
        ({}, {"groups": [1, 2]}, "one identity for each"),
    ],
)
def test_bad_settings_and_labels_are_refused_before_training(tiles, options, labelled, message):
    images, secret, _ = tiles(120)
    with pytest.raises(DripError, match=message):
        ImageSanitizer(**{**QUICK, **options}).fit(images, **{"private": secret, **labelled})


def test_images_of_another_shape_are_refused(fitted):
    with pytest.raises(DripError, match=r"\(12, 10, 3\), and these have \(12, 10, 1\)"):
        fitted.transform(np.zeros((2, 12, 10), np.uint8))
