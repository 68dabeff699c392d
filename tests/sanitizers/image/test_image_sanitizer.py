import json
import pickle
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import drip_tf
from drip_tf import DripError, DripWarning, ImageSanitizer
from drip_tf.auditing.images.models import Labelled, PixelModel, skill
from drip_tf.backend import tf
from drip_tf.data.estimate import Estimate
from drip_tf.data.labels import Label
from drip_tf.sanitizers.base import graph_of
from drip_tf.sanitizers.image import labels, recipe
from drip_tf.sanitizers.image.search import choose
from drip_tf.training import checkpoints

pytestmark = pytest.mark.slow

QUICK = {"preset": "quick", "features": "identity"}


def tiles(count, seed=0):
    """Images of 12 × 10. The secret tints the top, and the public class lights the middle."""
    rng = np.random.default_rng(seed)
    secret, public = rng.integers(2, size=(2, count))
    images = rng.normal(110, 3, (count, 12, 10, 3))
    images[:, :4, :, 0] += 40 * secret[:, None, None]
    images[:, 4:8] += 60 * public[:, None, None, None]
    images[:, 8:] += rng.uniform(-80, 80, (count, 1, 1, 3))
    return images.astype(np.uint8), secret, public


def probe(images, label):
    data = Labelled(images[None], label)
    rows = np.arange(len(label))
    return skill(
        PixelModel(2).fit(data.take(rows[:300]), data.take(rows[300:400])).scores(images[400:]),
        label[400:],
    )


@pytest.fixture(scope="module")
def fitted():
    images, secret, public = tiles(450)
    private = pd.Series(np.where(secret, "Woman", "Man"), name="gender")
    return ImageSanitizer(**QUICK, lambda1=16, random_state=0).fit(
        images, private=private, public=public
    )


def test_a_fresh_probe_loses_the_secret_and_keeps_the_rest(fitted):
    images, secret, public = tiles(1000, seed=1)
    release = fitted.transform(images, seed=0)
    assert probe(images, secret) > 0.99
    assert abs(probe(release, secret)) < 0.3
    assert probe(release, public) > 0.95
    assert np.corrcoef(images[:, 10, 5, 1], release[:, 10, 5, 1])[0, 1] > 0.9


def test_the_stored_audit_is_of_held_out_images_beside_raw_ones(fitted):
    (secret,) = fitted.audit_.secrets
    assert (secret.name, secret.rows) == ("gender", 90)
    assert secret.strongest(data="raw").value > 0.9 > 0.5 > fitted.audit_.leak
    assert next(row for row in fitted.audit_.utility if row.metric == "accuracy").legacy > 0.9
    assert "too few images" in fitted.reasons_[0]


def test_noise_is_fresh_unless_seeded_and_then_chunks_change_nothing(fitted):
    images = tiles(50)[0]
    assert not np.array_equal(fitted.transform(images), fitted.transform(images))
    chunks = [
        fitted.transform(images[a:b], seed=7, offset=a)
        for a, b in ((0, 1), (1, 1), (1, 41), (41, 50))
    ]
    np.testing.assert_array_equal(np.concatenate(chunks), fitted.transform(images, seed=7))


@pytest.mark.parametrize(("dtype", "white"), [(np.float32, 1), (np.uint16, 65535), (np.int64, 255)])
def test_a_release_has_the_number_type_of_its_input(fitted, dtype, white):
    images = tiles(3)[0]
    release = fitted.transform((images * (white / 255)).astype(dtype), seed=1)
    assert release.dtype == dtype
    np.testing.assert_allclose(release, fitted.transform(images, seed=1) * (white / 255), rtol=1e-6)


def test_a_saved_or_pickled_sanitizer_gives_the_same_release(fitted, tmp_path):
    images = tiles(5)[0]
    fitted.save(tmp_path / "a.drip")
    for twin in (drip_tf.load(tmp_path / "a.drip"), pickle.loads(pickle.dumps(fitted))):
        np.testing.assert_array_equal(
            twin.transform(images, seed=3), fitted.transform(images, seed=3)
        )
        assert (twin.audit_, twin.private_, twin.shape_) == (fitted.audit_, ["gender"], (12, 10, 3))
    with pytest.raises(NotFittedError):
        clone(fitted).transform(images)


def test_a_file_that_asks_for_a_huge_network_is_refused(fitted, tmp_path):
    fitted.save(tmp_path / "a.drip")
    with (
        zipfile.ZipFile(tmp_path / "a.drip") as good,
        zipfile.ZipFile(tmp_path / "b.drip", "w") as bad,
    ):
        manifest = json.loads(good.read("manifest.json"))
        bad.writestr(
            "manifest.json", json.dumps({**manifest, "network": {"classes": 2, "width": 1e4}})
        )
        for name in good.namelist()[1:]:
            bad.writestr(name, good.read(name))
    with pytest.raises(DripError, match="damaged"):
        drip_tf.load(tmp_path / "b.drip")


def test_the_exported_graph_is_the_release(fitted):
    model, encoding = graph_of(fitted)
    images = tiles(4)[0]
    draws = drip_tf.noise.normal(4, model.input["noise"].shape[1], seed=2)
    np.testing.assert_allclose(
        model({"raw": images / 255, "noise": draws}) * 255,
        fitted.transform(images, seed=2),
        atol=0.51,
    )
    assert "(images, 12, 10, 3)" in encoding["raw"]


def test_an_interrupted_fit_resumes_and_ends_as_if_it_had_not_stopped(tmp_path, monkeypatch):
    images, secret, _ = tiles(60)
    grey = images[..., 0]
    amount = np.where(np.arange(60) < 58, secret + images[:, 9, 0, 0] / 99, np.nan)

    def fit(**options):
        sanitizer = ImageSanitizer(**QUICK, steps=3, method="hsic", random_state=0, **options)
        with pytest.warns(DripWarning, match="2 image.* lack a label|none were held out"):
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


@pytest.mark.parametrize(
    ("leaks", "margin", "chosen"),
    [
        ({16: 0.4, 64: 0.2, 256: 0.05}, 0.03, 256),
        ({16: 0.02, 4: 0.06, 1: 0.3}, 0.03, 4),
        ({16: 0.15}, 0.14, 16),  # too few images to tell, so no utility is given up
        ({16: 0.4, 64: 0.39}, 0.03, 16),  # more noise does not help
    ],
)
def test_the_search_takes_the_gentlest_lambda_that_the_evidence_allows(leaks, margin, chosen):
    assert (
        choose(lambda at: Estimate(leaks[at], leaks[at] - margin, leaks[at] + margin), 0.1)
        == chosen
    )


@pytest.mark.slow
def test_fit_searches_lambda1_and_keeps_the_mixer_that_met_the_limit(monkeypatch):
    # Here λ1 sets the noise alone: none up to the default, and above it enough to drown the code.
    monkeypatch.setattr(recipe, "noise_level", lambda lambda1: 0.0 if lambda1 <= 16 else 100.0)
    mixers = {}
    rendered = []
    fit_mixer = recipe.Recipe.fit_mixer

    def noted(self, lambda1):
        mixers[lambda1] = fit_mixer(self, lambda1)
        return mixers[lambda1]

    def untrained_renderer(self, mixer):
        rendered.append(mixer)
        options = {"classes": self.classes, "width": self.preset.width, "lambda1": 1}
        return recipe.release_model(self.basis, **options).get_weights()

    monkeypatch.setattr(recipe.Recipe, "fit_mixer", noted)
    monkeypatch.setattr(recipe.Recipe, "finish", untrained_renderer)
    monkeypatch.setattr(ImageSanitizer, "_audit_held_out", lambda *_: None)
    images, secret, _ = tiles(1000)
    sanitizer = ImageSanitizer(**QUICK, max_leak=0.4, steps=1, random_state=0)
    with pytest.warns(DripWarning, match="none were held out"):
        sanitizer.fit(images, private=secret)

    default, raised = sanitizer.search_
    assert (default.lambda1, raised.lambda1) == (16, 64)
    assert default.leak > 0.8
    assert raised.leak < 0.4
    assert sanitizer.lambda1_ == 64
    assert rendered == [mixers[64]]


@pytest.mark.parametrize(
    ("preset", "gpus", "warned"),
    [("paper", [], True), ("paper", ["GPU:0"], False), ("cpu", [], False)],
)
def test_the_paper_preset_says_how_long_it_takes_without_a_gpu(
    preset, gpus, warned, monkeypatch, recwarn
):
    def stop_before_training(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(tf.config, "get_visible_devices", lambda kind: gpus)
    monkeypatch.setattr(recipe.Recipe, "start", stop_before_training)
    with pytest.raises(KeyboardInterrupt):
        ImageSanitizer(preset=preset).fit(np.zeros((40, 64, 64), np.uint8), np.arange(40) % 2)
    notices = " ".join(str(warning.message) for warning in recwarn)
    assert bool(re.search(r"no GPU.* roughly \d+ hours", notices)) == warned


@pytest.mark.parametrize(
    ("count", "sizes"),
    [(100, [90, 10, 0]), (1000, [700, 100, 200]), (60_000, [55_500, 1500, 3000])],
)
def test_training_search_and_audit_share_no_image(count, sizes):
    parts = labels.split(Label.of(np.arange(count) % 2), True, 0)
    assert list(map(len, parts)) == sizes
    assert len(set(np.concatenate(parts))) == count


@pytest.mark.parametrize(
    ("options", "labelled", "message"),
    [
        ({"preset": "gpu"}, {}, "unknown preset"),
        ({"method": "magic"}, {}, "unknown method"),
        ({"features": "vgg"}, {}, "unknown features"),
        ({"max_leak": 0.1, "lambda1": 1}, {}, "one of the two"),
        ({"steps": 0}, {}, "whole number"),
        ({}, {"private": None}, "attribute to hide"),
        ({}, {"private": "gender"}, "Pass the labels"),
        ({}, {"private": [0, 1]}, "2 values for 120 images"),
        ({}, {"private": [f"id{n}" for n in range(120)]}, "identifier"),
    ],
)
def test_bad_settings_and_labels_are_refused_before_training(options, labelled, message):
    images, secret, _ = tiles(120)
    with pytest.raises(DripError, match=message):
        ImageSanitizer(**{**QUICK, **options}).fit(images, **{"private": secret, **labelled})


def test_images_of_another_shape_are_refused(fitted):
    with pytest.raises(DripError, match=r"\(12, 10, 3\), and these have \(12, 10, 1\)"):
        fitted.transform(np.zeros((2, 12, 10), np.uint8))
