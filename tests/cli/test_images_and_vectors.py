import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

pytestmark = pytest.mark.slow


def test_an_image_folder_goes_through_fit_apply_and_audit(drip):
    generator = np.random.default_rng(0)
    for row in range(48):
        twelve_bit = generator.integers(0, 1000, (16, 16)) + 2400 * (row % 2)
        subfolder = Path("raw", ["dark", "light"][row % 2])
        subfolder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(twelve_bit.astype("uint16")).save(subfolder / f"{row:03}.png")
    Path("labels.csv").write_text(
        "file;Shade\n" + "".join(f"{row:03};{['dark', 'light'][row % 2]}\n" for row in range(48))
    )
    assert "--labels" in drip("fit", "raw/dark", "--private", "shade", "-o", "i.drip").err
    labels = ["--private", "shade", "--labels", "labels.csv", "--features", "identity"]
    quickly = ["--features", "identity", "--preset", "quick", "--lambda1", 1, "--steps", 2]
    fitted = drip("fit", "raw", "--private", "shade", *quickly, "-o", "i.drip")
    assert fitted.status == 0, fitted.err
    assert "grey images of 16 × 16" in drip("inspect", "i.drip").out

    assert "out.map.csv" in drip("apply", "i.drip", "raw", "-o", "out").err
    names = {path.name for path in Path("out").iterdir()}
    assert len(names) == 48 and not names & {path.name for path in Path("raw").rglob("*")}
    assert drip("apply", "i.drip", "raw/dark", "-o", "dark").status == 0
    levels = np.unique([Image.open(path) for path in Path("dark").iterdir()])
    assert set(levels) <= set(np.rint(np.arange(256) * 4095 / 255))
    assert "--map" in drip("audit", "raw", "out", *labels).err
    assert (
        drip("audit", "raw", "out", *labels, "--map", "out.map.csv", "--json", "report.json").status
        == 0
    )
    attacks = json.loads(Path("report.json").read_text())["secrets"][0]["attacks"]
    assert max(attack["leak"]["value"] for attack in attacks if attack["data"] == "raw") > 0.9
