import json
import os
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).parents[2] / "reproduce" / "closed_tables.py"


def test_a_smoke_run_without_data_is_labelled_and_tells_the_methods_apart(tmp_path):
    environment = {name: value for name, value in os.environ.items() if name != "DRIP_DATA"}
    subprocess.run(
        [sys.executable, SCRIPT, "--quick", "--out", tmp_path], env=environment, check=True
    )
    assert all("_standin" in file.name and "_quick" in file.name for file in tmp_path.iterdir())
    assert "STAND-IN" in (tmp_path / "closed_tables_standin_quick.md").read_text()
    rows = json.loads((tmp_path / "closed_tables_standin_quick.json").read_text())["rows"]
    assert (
        list(rows) == ["baseline", "projection", "mmd", "drip-tuned"]
        and rows["mmd"]["privacy"]["paper"] == 0.8713
    )
    assert all(
        rows[row]["privacy"]["mean"] > rows["baseline"]["privacy"]["mean"] + 0.3
        for row in list(rows)[1:]
    )
