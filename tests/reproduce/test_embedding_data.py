from itertools import combinations

import numpy as np
import pytest
from closed.embeddings import find_lfw, load_sets, take
from closed.standin import standin_vectors

from drip_tf import DripError

DATA = standin_vectors(400, dimensions=8)


def test_the_three_sets_are_balanced_and_share_no_identity(tmp_path):
    skewed = take(DATA, (DATA["gender"] == 1) | (DATA["identity"] % 3 == 0))
    famous = np.flatnonzero(skewed["gender"] == 1)[:100]
    skewed["identity"][famous] = 9999
    np.savez(tmp_path / "all.npz", **{**skewed, "gender": np.array(["f", "m"])[skewed["gender"]]})
    sets = load_sets(tmp_path, seed=0)
    for data in sets:
        assert (data["gender"] == "f").mean() == 0.5 and np.bincount(data["identity"]).max() <= 10
    assert not any(set(a["identity"]) & set(b["identity"]) for a, b in combinations(sets, 2))
    assert sum(len(data["gender"]) for data in sets) == 2 * (skewed["gender"] == 0).sum()


def test_a_folders_own_split_is_kept_and_checked(tmp_path, monkeypatch):
    monkeypatch.setenv("DRIP_DATA", str(tmp_path))
    assert find_lfw() is None
    (tmp_path / "lfw").mkdir()
    np.savez(tmp_path / "lfw" / "train.npz", **take(DATA, DATA["identity"] < 200))
    np.savez(tmp_path / "lfw" / "test.npz", **take(DATA, DATA["identity"] >= 200))
    train, test, users = load_sets(find_lfw(), seed=0)
    assert train["identity"].max() < 200 <= min(test["identity"].min(), users["identity"].min())
    np.savez(tmp_path / "lfw" / "test.npz", **take(DATA, DATA["identity"] >= 195))
    with pytest.raises(DripError, match="share 5 identities"):
        load_sets(find_lfw(), seed=0)


def test_too_few_people_are_refused(tmp_path):
    np.savez(tmp_path / "few.npz", **take(DATA, DATA["identity"] < 20))
    with pytest.raises(DripError, match="too few people"):
        load_sets(tmp_path / "few.npz", seed=0)
