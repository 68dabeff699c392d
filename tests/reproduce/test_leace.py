import runpy
from pathlib import Path

import numpy as np
import pytest

fit_leace = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "leace.py"))["fit_leace"]


def test_leace_joins_the_means_and_leaves_an_unrelated_direction_alone():
    generator = np.random.default_rng(0)
    secret = generator.integers(2, size=20_000)
    vectors = generator.normal(size=(20_000, 3)) + np.outer(secret, [2, 1, 0])
    erased = fit_leace(vectors, secret)(vectors)
    assert erased[secret == 0].mean(axis=0) == pytest.approx(erased[secret == 1].mean(axis=0))
    assert np.abs(erased - vectors)[:, 2].mean() < 0.02
