import numpy as np
import pytest


@pytest.fixture(scope="session")
def tiles():
    """Images of 12 × 10. The secret tints the top, and the public class lights the middle."""

    def draw(count, seed=0, each=1):
        """A person has `each` images in a row."""
        rng = np.random.default_rng(seed)
        secret = rng.integers(2, size=count // each).repeat(each)
        public = rng.integers(2, size=count)
        images = rng.normal(110, 3, (count, 12, 10, 3))
        images[:, :4, :, 0] += 40 * secret[:, None, None]
        images[:, 4:8] += 60 * public[:, None, None, None]
        images[:, 8:] += rng.uniform(-80, 80, (count, 1, 1, 1))
        return images.astype(np.uint8), secret, public

    return draw
