import shutil

import numpy as np
import pytest
from faces.data import Faces, split_faces
from faces.standin import standin_faces
from faces.utkface import Census, find_utkface, load_utkface
from PIL import Image

from drip_tf import DripError
from drip_tf.auditing.images.models import Labelled, PixelModel

STAMP = "20170109142408075"


@pytest.fixture
def download(tmp_path):
    folder = tmp_path / "download" / "UTKFace" / "part1"
    folder.mkdir(parents=True)
    rng = np.random.default_rng(0)
    names = [
        f"9_1_0_{STAMP}.jpg.chip.jpg",
        f"61_0_{STAMP}.jpg.chip.jpg",
        f"35_0_0_{STAMP}.jpg",
        f"53__0_{STAMP}.jpg",
    ]
    for name in names:
        face = Image.fromarray(rng.integers(0, 255, (10, 10, 3), np.uint8)).resize((200, 200))
        face.save(folder / name)
    Image.open(folder / names[0]).save(folder / f"9_1_1_{STAMP}.jpg", quality=40)
    (folder / f"20_0_0_{STAMP}.jpg").write_text("not a picture")
    (folder / f"._{names[0]}").write_text("resource fork")
    return tmp_path / "download"


def test_every_file_of_a_download_is_accounted_for(download):
    faces, census = load_utkface(download)
    assert census == Census(
        files=6, malformed=2, unlabelled=1, other_ages=1, unreadable=1, duplicates=1
    )
    assert list(faces.gender) == [0, 1]
    assert list(faces.elder) == [1, 0]
    assert faces.pixels.shape == (2, 64, 64, 1)


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_gives_the_folders_faces_and_a_cut_one_an_error(download, tmp_path, kind):
    (tmp_path / "kept").mkdir()
    archive = tmp_path / shutil.make_archive(tmp_path / "kept" / "faces", kind, download)
    expected = load_utkface(download)[0].fingerprint()
    assert load_utkface(archive)[0].fingerprint() == expected
    assert load_utkface(archive.parent)[0].fingerprint() == expected
    archive.write_bytes(archive.read_bytes()[:9000])
    with pytest.raises(DripError, match="not a whole tar or zip"):
        load_utkface(archive)


def test_only_a_path_that_was_named_must_exist(tmp_path, monkeypatch):
    monkeypatch.setenv("DRIP_DATA", str(tmp_path))
    assert find_utkface() is None
    (tmp_path / "utkface").mkdir()
    assert find_utkface() == tmp_path / "utkface"
    with pytest.raises(DripError, match="susanqq"):
        find_utkface(tmp_path / "absent")


def test_the_split_is_disjoint_and_age_tells_nothing_of_gender():
    cells = np.repeat([0, 1, 2, 3], [300, 260, 200, 100])
    split = split_faces(Faces(np.arange(len(cells)), cells % 2, cells // 2))
    parts = [split.train, split.validation, split.test, split.spare]
    counts = [list(np.bincount(2 * part.elder + part.gender, minlength=4)) for part in parts]
    assert counts == [[70] * 4, [10] * 4, [20] * 4, [160, 160, 0, 0]]
    assert len(set(np.concatenate([part.pixels for part in parts]))) == sum(map(len, parts))


@pytest.mark.parametrize("attribute", ["gender", "elder"])
def test_stand_in_faces_show_their_planted_attributes(attribute):
    faces = standin_faces(400)
    data = Labelled(faces.pixels[None], getattr(faces, attribute))
    model = PixelModel(2).fit(data.take(np.arange(250)), data.take(np.arange(250, 300)))
    assert np.mean(model.scores(faces.pixels[300:]).argmax(axis=1) == data.labels[300:]) > 0.8
