"""Models of format version 1, fitted on `standin_vectors(60, dimensions=12)`. Never make them again."""

from pathlib import Path

import numpy as np
import pytest

from drip_tf import load

SAVED = Path(__file__).parent / "saved"


@pytest.mark.parametrize("method", ["drip", "projection", "mmd"])
def test_an_old_model_gives_the_release_that_it_always_gave(method):
    with np.load(SAVED / "releases.npz") as stored:
        assert load(SAVED / f"{method}.drip").transform(stored["raw"], seed=7) == pytest.approx(
            stored[method], abs=1e-4
        )


def test_an_old_model_keeps_its_audit():
    (secret,) = load(SAVED / "drip.drip").audit_.secrets
    assert secret.name == "gender" and secret.strongest(data="raw").value > secret.leak.value
