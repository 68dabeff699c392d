import numpy as np
import pytest

pytestmark = pytest.mark.slow


@pytest.mark.slow
def test_a_smoke_run_without_data_is_labelled_and_tells_the_methods_apart(
    tmp_path, run_script, read_rows
):
    done = run_script("closed_tables.py", "--quick", "--out", ".", folder=tmp_path)
    assert done.returncode == 0, done.stderr
    assert all("_standin" in file.name and "_quick" in file.name for file in tmp_path.iterdir())
    assert "STAND-IN" in (tmp_path / "closed_tables_standin_quick.md").read_text()
    stored = tmp_path / "closed_tables_standin_quick.json"
    assert read_rows(stored, "paper")["mmd"]["privacy"] == 0.8713

    rows = read_rows(stored)
    assert list(rows) == ["baseline", "projection", "mmd", "drip-tuned"]
    for method in ("projection", "mmd", "drip-tuned"):
        assert rows[method]["privacy"] > rows["baseline"]["privacy"] + 0.3
        assert rows[method]["utility"] > 0.9
    # Only the tuned recipe claims anything against an attacker who holds the sanitizer.
    assert rows["drip-tuned"]["leak"] < rows["baseline"]["leak"] - 0.2


@pytest.mark.slow
def test_the_informed_columns_come_from_the_sanitizer_and_the_training_vectors():
    from closed.data import Sets
    from closed.scoring import attack_scores

    rng = np.random.default_rng(0)

    def vectors(first, count):
        """Gender comes in 16 stripes, which a few vectors cannot teach."""
        embedding = rng.uniform(size=(count, 2)).astype("float32")
        gender = (16 * embedding[:, 0]).astype(int) % 2
        return {"embedding": embedding, "gender": gender, "identity": first + np.arange(count)}

    sets = Sets(train=vectors(0, 600), test=vectors(600, 30), users=vectors(630, 30))
    scores = attack_scores(np.copy, sets.unseen["embedding"], sets, seed=0)
    assert scores["leak"] > 0.9
    assert scores["retrained_leak"] < scores["leak"] - 0.15
