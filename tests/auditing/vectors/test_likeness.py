import numpy as np
import pytest

from drip_tf.auditing.vectors.likeness import likeness


def test_a_shared_mean_and_a_rotation_count_for_what_they_are():
    generator = np.random.default_rng(0)
    raw, other = generator.normal(size=(2, 501, 40))
    assert likeness(raw, raw) == pytest.approx(dict.fromkeys(likeness(raw, raw), 1))
    unrelated = likeness(raw + 10, other + 10)
    assert unrelated["cosine"] > 0.98 and abs(unrelated["centred_cosine"]) < 0.03
    assert unrelated["neighbours_kept"] == pytest.approx(10 / 500, abs=0.01)
    raw -= raw.mean(axis=0)
    turned = likeness(raw, np.roll(raw, 1, axis=1))
    assert turned["neighbours_kept"] == 1 and abs(turned["centred_cosine"]) < 0.03
