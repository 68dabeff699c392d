import struct
import zlib

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from drip_tf import DripError, DripWarning
from drip_tf.io import images
from drip_tf.io.image_labels import subfolder_labels
from drip_tf.io.images import list_images, read_folder

RAMP = np.add.outer(np.arange(16) * 10, np.arange(24) * 4).astype(np.uint8)


def flat(folder, **shades):
    for name, shade in shades.items():
        Image.new("L", (8, 8), shade).save(folder / f"{name}.png")


def test_every_format_and_depth_gives_the_same_picture(tmp_path):
    picture = Image.fromarray(RAMP)
    picture.save(tmp_path / "a.png")
    picture.save(tmp_path / "b.JPG", quality=98)
    picture.save(tmp_path / "c.webp", lossless=True)
    Image.fromarray(RAMP.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    picture.convert("P").save(tmp_path / "palette.png")
    picture.convert("CMYK").save(tmp_path / "print.jpeg", quality=98)
    picture.convert("LA").save(tmp_path / "solid.png")
    folder = read_folder(tmp_path)
    assert folder.pixels.shape == (7, 16, 24, 3)
    assert np.abs(folder.pixels - RAMP[..., None].astype(int)).max() <= 2


def test_grey_files_stay_grey(tmp_path):
    Image.fromarray(RAMP.astype(np.uint16) * 257).save(tmp_path / "deep.png")
    np.testing.assert_array_equal(read_folder(tmp_path).pixels, RAMP[None, ..., None])


def test_what_transparency_hides_is_not_read(tmp_path):
    Image.fromarray(np.dstack([RAMP, RAMP, RAMP, np.zeros_like(RAMP)])).save(tmp_path / "a.png")
    assert (read_folder(tmp_path).pixels == 255).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_a_photo_stored_on_its_side_comes_out_upright(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(RAMP)).save(tmp_path / f"a.{suffix}", exif=exif, quality=98)
    assert np.abs(read_folder(tmp_path).pixels[0, ..., 0] - RAMP.astype(int)).max() <= 4


def test_mixed_sizes_are_cropped_about_the_centre_not_stretched(tmp_path):
    wide = np.zeros((40, 120), np.uint8)
    wide[:, 35:85] = 200
    Image.fromarray(wide).save(tmp_path / "a.png")
    flat(tmp_path, b=200)
    with pytest.warns(DripWarning, match="2 image.*64 × 64"):
        folder = read_folder(tmp_path)
    assert (folder.pixels == 200).all()


def test_unreadable_images_are_named_and_stop_the_run_unless_skipped(tmp_path):
    flat(tmp_path, good=9, whole=7)
    noise = np.random.default_rng(0).integers(0, 255, (8, 8), np.uint8)
    Image.fromarray(noise).save(tmp_path / "half.png")
    (tmp_path / "half.png").write_bytes((tmp_path / "half.png").read_bytes()[:70])
    with pytest.raises(DripError, match=r"half\.png \(cut short.*--skip-unreadable"):
        read_folder(tmp_path)
    (tmp_path / "text.jpg").write_text("hello")
    labels = pd.DataFrame({"file": ["whole", "text", "half", "good"], "n": [7, 0, 0, 9]})
    with pytest.warns(DripWarning, match=r"Skipped 2.*text\.jpg.*half\.png"):
        folder = read_folder(tmp_path, labels=labels, skip_unreadable=True)
    assert list(folder.pixels[:, 0, 0, 0]) == list(folder.labels["n"]) == [9, 7]


@pytest.mark.parametrize("side", [9_000, 60_000])
def test_a_huge_image_is_refused_from_its_header(tmp_path, side):
    flat(tmp_path, a=0)
    content = bytearray((tmp_path / "a.png").read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(DripError, match="over the limit of 64,000,000 pixels"):
        read_folder(tmp_path)


def test_a_folder_beyond_memory_is_refused(tmp_path, monkeypatch):
    flat(tmp_path, a=0, b=0)
    monkeypatch.setattr(images, "MAX_FOLDER_BYTES", 100)
    with pytest.raises(DripError, match="several folders"):
        read_folder(tmp_path)


def test_labels_follow_their_images_however_the_names_are_spelled(tmp_path):
    photos = tmp_path / "photos"
    (photos / "sub").mkdir(parents=True)
    flat(photos, a=1, b=2, c=3, unlabelled=9)
    flat(photos / "sub", d=4)
    (photos / "._a.png").write_text("resource fork")
    labels = pd.DataFrame(
        {
            "shade": [4, 3, 0, 1, 2],
            "Photo": ["photos\\sub\\d.png", " C.PNG", "gone", "./a.png", "b"],
        }
    )
    with pytest.warns(DripWarning) as notices:
        folder = read_folder(photos, labels=labels)
    assert folder.labels.to_dict("list") == {"shade": [1, 2, 3, 4]}
    assert list(folder.pixels[:, 0, 0, 0]) == [1, 2, 3, 4]
    assert "gone" in str(notices[0].message)
    assert "unlabelled.png" in str(notices[1].message)


@pytest.mark.parametrize("folder", ["val", "val/images"])
def test_the_labels_of_another_split_are_refused_and_those_of_all_splits_serve(tmp_path, folder):
    (tmp_path / folder).mkdir(parents=True)
    flat(tmp_path / folder, **{"1": 0, "2": 0})
    own = [f"C:/data/{folder}/1.png", f"{folder}/2.png"]
    others = [name.replace("val", "train") for name in own]
    labels = pd.DataFrame({"file": others + own, "id": [1, 2, 3, 4]})
    with pytest.raises(DripError, match=r'name images in "C:/data/train.*but the folder is'):
        read_folder(tmp_path / folder, labels=labels[:2])
    labels["id"] += 10
    with pytest.warns(DripWarning, match="2 row"):
        assert read_folder(tmp_path / folder, labels=labels).labels["id"].tolist() == [13, 14]


@pytest.mark.parametrize("suffix", ["png", "webp"])
def test_a_damaged_exif_block_is_named_with_its_image(tmp_path, suffix):
    Image.fromarray(RAMP).save(tmp_path / f"a.{suffix}", exif=b"Exif\0\0not a TIFF header")
    with pytest.raises(DripError, match=rf"a\.{suffix} \(damaged EXIF block"):
        read_folder(tmp_path)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"file": ["x", "y"]}, "no column of the labels"),
        ({"file": ["1.png", "1"]}, "more than one row for 1.png"),
        ({"id": [1, 2], "sex": [2, 1]}, "could both name"),
    ],
)
def test_labels_that_could_be_misread_are_refused(tmp_path, columns, message):
    flat(tmp_path, **{"1": 0, "2": 0})
    with pytest.raises(DripError, match=message):
        read_folder(tmp_path, labels=pd.DataFrame(columns))


def test_a_missing_or_empty_folder_is_refused(tmp_path):
    with pytest.raises(DripError, match="no folder"):
        read_folder(tmp_path / "absent")
    with pytest.raises(DripError, match="holds no JPEG"):
        read_folder(tmp_path)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_16_bit_files_are_read_in_the_one_range_that_they_use(bits, tmp_path):
    deep = np.rint(RAMP * ((2**bits - 1) / 255)).astype(np.uint16)
    Image.fromarray(deep).save(tmp_path / "bright.png")
    Image.fromarray(deep // 8).save(tmp_path / "dark.png")
    folder = read_folder(tmp_path)
    assert folder.bits == bits
    np.testing.assert_array_equal(folder.pixels[0, ..., 0], RAMP)
    np.testing.assert_allclose(folder.pixels[1, ..., 0], RAMP / 8, atol=1)
    (tmp_path / "bright.png").unlink()
    np.testing.assert_array_equal(read_folder(tmp_path, least_bits=bits).pixels, folder.pixels[1:])


def test_linked_subfolders_are_read_and_no_folder_twice(tmp_path):
    photos = tmp_path / "photos"
    for folder in (photos / "own", tmp_path / "elsewhere"):
        folder.mkdir(parents=True)
        flat(folder, a=1)
    (photos / "linked").symlink_to(tmp_path / "elsewhere")
    (photos / "again").symlink_to(photos / "own")
    (photos / "own" / "loop").symlink_to(photos)
    (photos / "broken").symlink_to(tmp_path / "gone")
    with pytest.warns(DripWarning) as notices:
        assert read_folder(photos).names == ("linked/a.png", "own/a.png")
    assert "again, own/loop" in str(notices[0].message)
    assert "broken" in str(notices[1].message)


@pytest.mark.filterwarnings("ignore::drip_tf.DripWarning")
def test_subfolders_serve_as_labels(tmp_path):
    def labels(folder, *wanted):
        table = subfolder_labels(list_images(folder), wanted, folder)
        return read_folder(folder, labels=table).labels.to_dict("list")

    for name in ("old/1", "old/2", "young/2"):
        (tmp_path / name).mkdir(parents=True)
        flat(tmp_path / name, **{"1": 0})
    assert labels(tmp_path / "old", "gender") == {"gender": ["1", "2"]}
    assert labels(tmp_path, "folder2", "folder1") == {
        "folder2": ["1", "2", "2"],
        "folder1": ["old", "old", "young"],
    }
    with pytest.raises(DripError, match=r"folder1, folder2\. Name those in place of gender"):
        labels(tmp_path, "gender")
    with pytest.raises(DripError, match="need labels"):
        labels(tmp_path / "old" / "1", "gender")


def test_an_impossible_size_is_refused_before_any_image_is_read(tmp_path):
    (tmp_path / "unreadable.png").touch()
    with pytest.raises(DripError, match="--size must be from 8 to 256 pixels, not 299"):
        read_folder(tmp_path, side=299)
