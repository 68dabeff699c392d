import numpy as np
from sklearn.svm import SVC, SVR

from drip_tf.auditing.vectors.kernel import KernelClassifier, KernelRegressor


def test_the_kernel_machines_answer_as_scikit_learns_do():
    known, new = np.split(np.random.default_rng(0).normal(0, 2, (1400, 6)), [300])
    length = np.linalg.norm(known, axis=1)
    classes = np.digitize(length, [4, 6])
    ours = KernelClassifier().fit(known, classes).decision_function(new)
    theirs = SVC(C=3, class_weight="balanced").fit(known, classes).decision_function(new)
    np.testing.assert_allclose(ours, theirs, atol=0.01)
    ours = KernelRegressor().fit(known, length).predict(new)
    np.testing.assert_allclose(ours, SVR(C=3).fit(known, length).predict(new), atol=0.01)
