import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from PIL import Image

from drip_tf import AuditReport, load

pytestmark = pytest.mark.slow

COUNT = 48
SERVICE = """
<ir_version: 8, opset_import: ["" : 13]>
service (uint8[N, 16, 16, 1] image) => (float[N, 1] lit) <float middle = {100}> {
    pixels = Cast <to = 1> (image)
    flat = Flatten(pixels)
    mean = ReduceMean <axes = [1]> (flat)
    margin = Sub(mean, middle)
    lit = Sigmoid(margin)
}
"""


@pytest.fixture(scope="module")
def studio(drip, tmp_path_factory):
    """A folder of 12-bit images in a subfolder for each shade, their labels, and their model."""
    folder = tmp_path_factory.mktemp("images")
    generator = np.random.default_rng(0)
    shades = np.tile(["dark", "light"], COUNT // 2)
    for row, shade in enumerate(shades):
        twelve_bit = generator.integers(0, 1000, (16, 16)) + 2400 * (row % 2)
        (folder / "raw" / shade).mkdir(parents=True, exist_ok=True)
        Image.fromarray(twelve_bit.astype("uint16")).save(folder / "raw" / shade / f"{row:03}.png")
    labels = {"file": [f"{row:03}" for row in range(COUNT)], "Shade": shades}
    pd.DataFrame(labels | {"person": np.arange(COUNT) % 24}).to_csv(
        folder / "labels.csv", sep=";", index=False
    )
    onnx.save(onnx.parser.parse_model(SERVICE), folder / "service.onnx")
    quickly = ["--features", "identity", "--preset", "quick", "--steps", 2]
    roles = ["--private", "shade", "--legacy", folder / "service.onnx"]
    fitted = drip("fit", folder / "raw", *roles, *quickly, "-o", folder / "i.drip")
    assert fitted.status == 0, fitted.err
    return folder


def released(folder):
    """By the raw file's name."""
    pairs = pd.read_csv(f"{folder}.map.csv").to_numpy()
    return {Path(raw).name: np.asarray(Image.open(Path(folder, new))) for raw, new in pairs}


def test_a_folder_is_released_under_random_names_in_its_own_range_and_under_its_key(drip, studio):
    model = studio / "i.drip"
    assert "grey images of 16 × 16" in drip("inspect", model).out
    assert "out.map.csv" in drip("apply", model, studio / "raw", "-o", "out").err
    names = {path.name for path in Path("out").iterdir()}
    assert len(names) == COUNT
    assert not names & {path.name for path in (studio / "raw").rglob("*")}

    assert drip("apply", model, studio / "raw/dark", "-o", "dark").status == 0
    dark = released("dark")
    assert set(np.unique(list(dark.values()))) <= set(np.rint(np.arange(256) * 4095 / 255))
    np.testing.assert_equal(dark, {name: released("out")[name] for name in dark})

    shutil.copy(model, "shared.drip")
    refused = drip("apply", "shared.drip", studio / "raw", "-o", "again")
    assert (refused.status, "--key-file" in refused.err) == (2, True)
    key = ["--key-file", studio / "i.drip.key"]
    assert drip("apply", "shared.drip", studio / "raw/dark", *key, "-o", "again").status == 0
    np.testing.assert_equal(released("again"), dark)


def test_noise_follows_the_person_in_the_labels(drip, studio):
    people = ["--labels", studio / "labels.csv", "--groups", "person"]
    assert drip("apply", studio / "i.drip", studio / "raw", *people, "-o", "out").status == 0
    paths = sorted((studio / "raw").rglob("*.png"), key=lambda path: path.name)
    raw = np.rint(np.array([Image.open(path) for path in paths]) * (255 / 4095)).astype("uint8")
    expected = load(studio / "i.drip").transform(raw, groups=np.arange(COUNT) % 24)
    found = released("out")
    np.testing.assert_array_equal(
        [found[path.name] for path in paths], np.rint(expected * (4095 / 255))
    )


def test_names_whose_order_tells_the_secret_are_not_kept(drip, studio):
    refused = drip("apply", studio / "i.drip", studio / "raw", "--keep-names", "-o", "out")
    assert (refused.status, "--shuffle" in refused.err) == (3, True)
    assert not Path("out").exists()


def test_an_audit_scores_the_service_counts_the_order_and_stops_a_leaky_model(
    drip, studio, hasty_attackers
):
    roles = ["--private", "shade", "--labels", studio / "labels.csv", "--features", "identity"]
    for path in (studio / "raw").rglob("*.png"):  # blank images, under names that are sorted
        blank = Path("blank", path.parent.name, path.name)
        blank.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.zeros((16, 16), "uint16")).save(blank)
    service = ["--legacy", studio / "service.onnx"]
    with hasty_attackers():
        drip("audit", studio / "raw", "blank", *roles, *service, "--json", "report.json")
    report = json.loads(Path("report.json").read_text())
    assert (report["verdict"], report["secrets"][0]["order_counts"]) == ("fail", True)
    r2 = next(row for row in report["utility"] if row["metric"] == "r2")
    assert (r2["raw"], r2["legacy"]) == pytest.approx((1, -1), abs=0.01)  # all now seem dark

    leaky = load(studio / "i.drip")
    leaky.audit_ = AuditReport.from_dict(report)
    leaky.save("leaky.drip")
    for command in (
        ["apply", "leaky.drip", studio / "raw"],
        ["export", "leaky.drip", "--format", "onnx"],
    ):
        refused = drip(*command, "-o", "out")
        assert (refused.status, "--max-leak" in refused.err) == (3, True)
    assert drip("apply", "leaky.drip", studio / "raw", "--max-leak", 1, "-o", "out").status == 0
    assert "--map" in drip("audit", studio / "raw", "out", *roles).err


def test_a_folder_without_labels_or_a_size_too_large_is_refused_before_reading(drip, studio):
    unlabelled = drip("fit", studio / "raw/dark", "--private", "shade", "-o", "i.drip")
    assert "--labels" in unlabelled.err
    Path("broken/a").mkdir(parents=True)
    Path("broken/a/1.png").write_text("no image")
    too_large = drip("fit", "broken", "--private", "shade", "--size", 299, "-o", "i.drip")
    assert (too_large.status, "--size must be from 8 to 256" in too_large.err) == (2, True)
