import numpy as np
import pytest
from scipy import linalg, ndimage

from drip_tf.auditing.images.fidelity import frechet_distance, match_rate, psnr, sharpness

IMAGES = np.random.default_rng(0).integers(0, 200, (600, 8, 8, 3), dtype=np.uint8)


def test_psnr_of_a_constant_shift_is_the_closed_form_in_both_directions():
    expected = 20 * np.log10(255 / 20)
    assert psnr(IMAGES, IMAGES + 20) == pytest.approx(expected)
    assert psnr(IMAGES + 20, IMAGES) == pytest.approx(expected)


def test_psnr_of_unchanged_images_is_finite():
    assert psnr(IMAGES, IMAGES) == pytest.approx(58.9, abs=0.05)


def test_match_rate_counts_the_images_left_in_their_rows():
    moved = IMAGES.copy()
    moved[450:] = np.roll(moved[450:], 1, axis=0)
    assert match_rate(IMAGES, moved + 3) == 0.75


def test_duplicates_match_themselves():
    twice = np.concatenate([IMAGES[:5], IMAGES[:5]])
    assert match_rate(twice, twice) == 1


def test_sharpness_follows_contrast_and_falls_with_blur():
    assert sharpness(IMAGES, IMAGES // 2) == pytest.approx(0.5, abs=0.01)
    assert sharpness(IMAGES, ndimage.gaussian_filter(IMAGES, (0, 1, 1, 0))) < 0.2


def test_frechet_distance_equals_the_textbook_formula():
    generator = np.random.default_rng(0)
    first = generator.normal(size=(200, 5))
    second = generator.normal(size=(300, 5)) @ generator.normal(size=(5, 5)) + 1
    a = np.cov(first.T)
    b = np.cov(second.T)
    mean_shift = np.sum((first.mean(axis=0) - second.mean(axis=0)) ** 2)
    expected = mean_shift + np.trace(a + b - 2 * linalg.sqrtm(a @ b).real)
    assert frechet_distance(first, second) == pytest.approx(expected)
