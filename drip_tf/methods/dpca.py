"""DPCA: desensitized principal component analysis, from compressive privacy (Kung, 2017)."""

import numpy as np
from scipy import linalg

from drip_tf.methods.dca import DCA, discriminant_directions


class DPCA(DCA):
    """Keep principal components within the noise subspace of the *private* classes `y`.

    That is the subspace which `DCA` leaves out. Fitting and the way back to the input's columns
    are the same.
    """

    def _directions(self, centred: np.ndarray, labels: np.ndarray) -> np.ndarray:
        signal_rank = len(set(labels)) - 1
        directions = discriminant_directions(centred, labels, self.ridge)
        noise = linalg.orth(directions[:, signal_rank:])
        principal = np.linalg.svd(centred @ noise, full_matrices=False).Vh
        return noise @ principal[: self.components].T
