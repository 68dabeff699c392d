import hashlib
import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "stored" / "v1"


def test_with_the_model_the_audit_is_informed_and_names_its_files(drip, model, people):
    people[:100].to_csv("raw.csv", index=False)
    people[100:].to_csv("train.csv", index=False, sep=";")
    assert drip("apply", model, "raw.csv", "-o", "out.csv").status == 0
    options = ["--private", "sex", "--model", model, "--train", "train.csv", "--json", "a.json"]
    result = drip("audit", "raw.csv", "out.csv", *options)
    assert result.status == 0, result.err
    report = json.loads(Path("a.json").read_text())
    assert report["threat_model"] == "informed"
    assert not any("sanitizer's" in warning for warning in report["warnings"])
    assert report["statement"] in result.out
    files = {"raw": "raw.csv", "release": "out.csv", "model": model, "training": "train.csv"}
    assert report["provenance"]["sha256"] == {
        role: hashlib.sha256(Path(path).read_bytes()).hexdigest() for role, path in files.items()
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--train", "in.csv"], "Give --model too"),
        (["--model", STORED / "vector-drip.drip"], "Give the model that made the release"),
        (["--model", STORED / "table.drip", "--train", "in.csv"], "among the training records"),
    ],
)
def test_a_model_or_training_file_that_cannot_serve_is_refused(drip, people, options, message):
    people.to_csv("in.csv", index=False)
    result = drip("audit", "in.csv", "in.csv", "--private", "sex", *options)
    assert result.status == 2
    assert message in result.err


def test_inspect_says_that_an_older_models_audit_is_of_the_weaker_kind(drip, model):
    assert "of the weaker kind" in drip("inspect", STORED / "table.drip").out
    assert "of the weaker kind" not in drip("inspect", model).out
