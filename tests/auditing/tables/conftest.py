import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def people():
    """`height` is shifted by two standard deviations for men. `approved` follows `income` alone."""
    generator = np.random.default_rng(0)
    male, income = generator.integers(2, size=400), generator.normal(size=400)
    return pd.DataFrame(
        {
            "height": 165 + 12 * male + generator.normal(0, 6, 400),
            "income": 40_000 + 9000 * income,
            "home": generator.choice(["own", "rent"], 400),
            "sex": np.where(male, "male", "female"),
            "approved": np.where(income + generator.normal(0, 0.5, 400) > 0, "yes", "no"),
        }
    )


@pytest.fixture(scope="session")
def release(people):
    """Private and fully useful: heights are drawn afresh."""
    return people[["height", "income", "home"]].assign(
        height=np.random.default_rng(1).normal(171, 8.5, 400)
    )
