import re

import numpy as np
import pytest
from PIL import Image

from drip_tf import DripError, DripWarning
from drip_tf.io.images import read_folder
from drip_tf.io.images_release import read_pair, write_release


@pytest.fixture
def raw(tmp_path):
    folder = tmp_path / "raw"
    folder.mkdir()
    exif = Image.Exif()
    exif[0x010E] = "a secret caption"
    for row in range(40):
        name = "=1+1.jpg" if row == 39 else f"{row:02}_woman.jpg"
        Image.new("L", (8, 8), 5 * row).save(folder / name, exif=exif, quality=100)
    return folder


def release(raw, **options):
    folder = read_folder(raw)
    return write_release(folder.pixels + 1, folder.names, raw.parent / "out", **options)


def test_a_release_holds_pixels_alone_under_random_names_in_a_random_order(raw):
    release(raw)
    files = sorted((raw.parent / "out").iterdir())
    assert all(re.fullmatch(r"[0-9a-f]{24}\.png", file.name) for file in files)
    assert all(Image.open(file).info == {} and b"secret" not in file.read_bytes() for file in files)
    shades = list(read_folder(raw.parent / "out").pixels[:, 0, 0, 0])
    assert sorted(shades) == list(range(1, 200, 5)) != shades
    times = [file.stat().st_mtime_ns for file in files]
    assert times == sorted(times)


def test_the_map_lies_apart_and_pairs_the_images_again(raw):
    path = release(raw)
    assert path == raw.parent / "out.map.csv"
    assert path.stat().st_mode & 0o777 == 0o600
    assert "\n./=1+1.jpg," in path.read_text()
    before, after = read_pair(raw, raw.parent / "out", map_file=path)
    np.testing.assert_array_equal(after.pixels, before.pixels + 1)


def test_kept_names_come_with_a_warning_and_pair_without_a_map(raw):
    with pytest.warns(DripWarning, match="give the secret away"):
        assert release(raw, keep_names=True) is None
    before, after = read_pair(raw, raw.parent / "out")
    np.testing.assert_array_equal(after.pixels, before.pixels + 1)


def test_random_names_without_their_map_are_refused(raw):
    release(raw)
    with pytest.raises(DripError, match="--map"):
        read_pair(raw, raw.parent / "out")
    (raw.parent / "other.csv").write_text("a,b\n1,2\n")
    with pytest.raises(DripError, match="not a map"):
        read_pair(raw, raw.parent / "out", map_file=raw.parent / "other.csv")


def test_a_map_that_a_spreadsheet_saved_again_pairs_the_same_images(raw):
    written = raw.parent / "map.csv"
    again = raw.parent / "again.csv"
    release(raw, map_file=written)
    again.write_text(written.read_text().replace(",", ";"), "utf-16")
    _, first = read_pair(raw, raw.parent / "out", map_file=written)
    _, second = read_pair(raw, raw.parent / "out", map_file=again)
    assert first.names == second.names


def test_the_map_is_never_part_of_the_release(raw):
    with pytest.raises(DripError, match="cannot lie inside"):
        release(raw, map_file=raw.parent / "out" / "map.csv")


@pytest.mark.parametrize(
    ("names", "message"), [(["a.jpg", "A.webp"], "one name"), (["../a.png", "b.png"], "leads out")]
)
def test_kept_names_cannot_overwrite_anything(tmp_path, names, message):
    with pytest.raises(DripError, match=message):
        write_release(np.zeros((2, 4, 4, 1), np.uint8), names, tmp_path / "out", keep_names=True)


def test_a_full_disk_leaves_no_release_and_the_earlier_map(raw, monkeypatch):
    (raw.parent / "out.map.csv").write_text("earlier")
    save = Image.Image.save
    calls = iter(range(100))

    def failing(*args):
        if next(calls) == 20:
            raise OSError(28, "No space left on device")
        save(*args)

    monkeypatch.setattr(Image.Image, "save", failing)
    with pytest.raises(DripError, match="No space left"):
        release(raw)
    assert sorted(path.name for path in raw.parent.iterdir()) == ["out.map.csv", "raw"]
    assert (raw.parent / "out.map.csv").read_text() == "earlier"


def test_12_bit_images_are_released_and_audited_in_their_own_range(tmp_path):
    (tmp_path / "raw").mkdir()
    Image.fromarray(np.full((8, 8), 4095, np.uint16)).save(tmp_path / "raw" / "scan.png")
    folder = read_folder(tmp_path / "raw")
    path = write_release(folder.pixels // 5, folder.names, tmp_path / "out", bits=folder.bits)
    [released] = (tmp_path / "out").iterdir()
    assert np.unique(Image.open(released)).tolist() == [819]
    before, after = read_pair(tmp_path / "raw", tmp_path / "out", map_file=path)
    assert (before.pixels.max(), after.pixels.max()) == (255, 51)


@pytest.mark.slow
def test_12_bit_colours_keep_all_their_levels(tmp_path):
    pixels = np.arange(192, dtype=np.uint8).reshape(1, 8, 8, 3)
    write_release(pixels, ["scan.png"], tmp_path / "out", bits=12)
    [released] = (tmp_path / "out").iterdir()
    assert np.asarray(Image.open(released)).max() == (191 * 4095 // 255) >> 8  # its upper byte
    folder = read_folder(tmp_path / "out")
    assert folder.bits == 12
    np.testing.assert_array_equal(folder.pixels, pixels)
