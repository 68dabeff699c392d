"""An export's inputs get what the service finds in the file. Its reader here is pandas."""

import warnings

import numpy as np
import pandas as pd
import pytest
from exports import by_skl2onnx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from drip_tf import DripError, DripWarning
from drip_tf.data.service import Service
from drip_tf.io.tables import read_table

COLUMNS = {
    "spaces": [" Private", " State-gov", " ?"],
    "booleans": ["true", "false"],
    "yes and no": ["Y", "N"],
    "decimals": ["1.10", "2.50", "3.00"],
    "zeros": ["007", "012", "100"],
    "dates": ["31/01/2024", "29/02/2024", "01/03/2024"],
    "times": ["2024-01-31T08:00:00Z", "2024-02-29T09:30:00Z"],
    "gaps": ["cook", "nurse", "?"],
    "empty cells": ["cook", "nurse", ""],
}


def written(folder, cells):
    lines = [f"{row % 7},{cell}" for row, cell in enumerate(cells * 10)]
    (folder / "rows.csv").write_text("\n".join(["size,code", *lines, ""]))
    return folder / "rows.csv"


def exported(folder, rows):
    """A model whose answer tells every code apart, and its answers."""
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["code"]))
    model = make_pipeline(encode, LinearRegression())
    model.fit(rows[["code"]], pd.factorize(rows["code"])[0] ** 2)
    return by_skl2onnx(model, folder / "a.onnx", rows[["code"]]), model.predict(rows[["code"]])


def as_the_service_reads(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


def opened(model, path):
    table = read_table(path, with_cells=True)
    return Service.of(model, table.frame, file=table.text()), table


@pytest.mark.parametrize("cells", COLUMNS.values(), ids=COLUMNS)
def test_text_inputs_get_the_files_own_cells_and_those_of_its_release(tmp_path, cells):
    path = written(tmp_path, cells)
    model, expected = exported(tmp_path, as_the_service_reads(path))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "the legacy model knows")
        service, table = opened(model, path)
    np.testing.assert_allclose(service.scores(table.frame, table.cells)[:, 0], expected, atol=1e-5)
    np.testing.assert_allclose(service.scores(table.frame)[:, 0], expected, atol=1e-5)


def test_two_spellings_of_one_value_stay_two(tmp_path):
    path = written(tmp_path, ["cook", "cook ", "COOK", "nurse", "cook"])
    model, expected = exported(tmp_path, as_the_service_reads(path))
    service, table = opened(model, path)
    np.testing.assert_allclose(service.scores(table.frame, table.cells)[:, 0], expected, atol=1e-5)


def test_a_service_whose_reader_trims_the_cells_gets_them_trimmed(tmp_path):
    path = written(tmp_path, COLUMNS["spaces"])
    model, expected = exported(tmp_path, as_the_service_reads(path, skipinitialspace=True))
    with pytest.warns(DripWarning, match="gets that column in its own spelling"):
        service, table = opened(model, path)
    np.testing.assert_allclose(service.scores(table.frame, table.cells)[:, 0], expected, atol=1e-5)


@pytest.mark.parametrize("kind", ["booleans", "decimals", "zeros"])
def test_a_dataframe_that_has_parsed_the_cells_still_reaches_the_models_categories(tmp_path, kind):
    path = written(tmp_path, COLUMNS[kind])
    model, expected = exported(tmp_path, as_the_service_reads(path))
    parsed = pd.read_csv(path)
    with pytest.warns(DripWarning, match="in its own spelling"):
        service = Service.of(model, parsed)
    np.testing.assert_allclose(service.scores(parsed)[:, 0], expected, atol=1e-5)


def test_a_service_that_knows_none_of_the_cells_is_refused(tmp_path):
    model, _ = exported(tmp_path, pd.DataFrame({"code": ["cook", "nurse"]}))
    with pytest.raises(DripError, match="the same answer"):
        opened(model, written(tmp_path, ["cuisinier", "infirmier"]))
