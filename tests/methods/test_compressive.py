import pickle

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from drip_tf.methods.dca import DCA
from drip_tf.methods.dpca import DPCA

rng = np.random.default_rng(0)
LABELS = rng.integers(2, size=500)
CORRELATED_NOISE = rng.normal(size=(500, 4)) @ rng.normal(size=(4, 4))
ROWS = CORRELATED_NOISE + np.outer(LABELS, [1, 0, -2, 0.5])


def test_dca_without_a_ridge_is_fishers_discriminant():
    ours = DCA(ridge=0).fit(ROWS, LABELS).transform(ROWS)
    fisher = LinearDiscriminantAnalysis().fit_transform(ROWS, LABELS)[:, 0]
    assert np.abs(np.corrcoef(ours.T, fisher)[-1]) == pytest.approx(1)


def test_dpca_equalises_the_class_means_and_removes_one_direction_only():
    release = DPCA().fit(ROWS, LABELS).transform(ROWS)
    gap = release[LABELS == 0].mean(axis=0) - release[LABELS == 1].mean(axis=0)
    np.testing.assert_allclose(gap, 0, atol=1e-9)
    assert (PCA().fit(release).explained_variance_ > 1e-9).sum() == 3
    assert np.linalg.matrix_rank(ROWS - release, tol=1e-6) == 1


@pytest.mark.parametrize("kind", [DCA, DPCA])
def test_a_pickle_that_names_the_former_module_gives_the_same_release(kind):
    fitted = kind().fit(ROWS, LABELS)
    # Protocol 0 is text, so the name can be changed in place.
    stored = pickle.dumps(fitted, protocol=0)
    former = stored.replace(kind.__module__.encode(), b"drip_tf.baselines.compressive")
    assert former != stored
    np.testing.assert_array_equal(pickle.loads(former).transform(ROWS), fitted.transform(ROWS))
