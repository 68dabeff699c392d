"""A model that DRIP 0.1.0 fitted on generated images. Never make it again: every later version must read this file."""

from pathlib import Path

import numpy as np

from drip_tf import load

SAVED = Path(__file__).parent / "saved"


def test_the_first_versions_model_gives_the_same_seeded_release():
    sanitizer, expected = load(SAVED / "image.drip"), np.load(SAVED / "release.npz")
    difference = sanitizer.transform(expected["raw"], seed=1).astype(int) - expected["release"]
    # Another processor may round a pixel the other way.
    assert np.abs(difference).max() <= 1
    assert np.mean(difference != 0) < 0.01
    assert sanitizer.audit_.leak == expected["leak"]
