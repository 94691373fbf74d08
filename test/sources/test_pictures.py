import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from zsoc_ros import ZsocError
from zsoc_ros.sources.pictures import is_picture, read_examples, read_picture

RGB = np.zeros((48, 64, 3), np.uint8)
RGB[:24, :32], RGB[24:, 32:] = (255, 40, 0), (0, 90, 255)
GREY = np.tile(np.linspace(0, 255, 64).round(), (48, 1))


@pytest.mark.parametrize("name", ["a.HEIC", "a.heif", "a.avif", "a.jfif", "a.jp2", "a.pnm"])
def test_what_phones_and_browsers_save_is_read(name, tmp_path):
    pillow_heif.register_heif_opener()
    Image.fromarray(RGB).save(tmp_path / name, quality=95)
    assert is_picture(tmp_path / name)
    assert np.abs(read_picture(tmp_path / name) - RGB.astype(int)).mean() < 4


@pytest.mark.parametrize("name", ["a.heic", "a.avif"])
def test_a_phones_photo_is_turned_once(name, tmp_path):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(RGB).save(tmp_path / name, quality=95, exif=exif.tobytes())
    assert np.abs(read_picture(tmp_path / name) - np.rot90(RGB, -1).astype(int)).mean() < 4


@pytest.mark.parametrize(
    "pixels",
    [
        (GREY / 255).astype(np.float32),
        GREY.astype(np.float32),
        (GREY / 10 + 280).astype(np.float32),
        (GREY * 257).astype(np.uint16),
        (GREY * 16).astype(np.uint16),
        (GREY * 257 - 32768).astype(np.int16),
        (GREY * 65_793).astype(np.int32),
    ],
    ids=lambda pixels: f"{pixels.dtype} to {pixels.max():g}",
)
def test_a_deep_grey_tiff_gives_the_same_picture(pixels, tmp_path):
    cv2.imwrite(str(tmp_path / "a.tif"), pixels)
    if cv2.imread(str(tmp_path / "a.tif"), cv2.IMREAD_UNCHANGED).dtype != pixels.dtype:
        pytest.skip(f"this OpenCV cannot write {pixels.dtype}")
    assert np.abs(read_picture(tmp_path / "a.tif") - GREY[..., None]).max() <= 1


@pytest.mark.parametrize("pixels", [RGB.astype(np.float32), GREY], ids=["colour", "64 bits"])
def test_a_tiff_in_other_floats_is_refused_by_name(pixels, tmp_path):
    cv2.imwrite(str(tmp_path / "a.tif"), pixels, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
    with pytest.raises(ZsocError, match=r"a\.tif: .* has 64-bit or colour floats; save it as"):
        read_picture(tmp_path / "a.tif")


def test_a_tiff_that_is_only_a_header_is_named(tmp_path):
    (tmp_path / "a.tif").write_bytes(b"II*\0\x08\0\0\0\0\0\0\0\0\0")
    with pytest.raises(ZsocError, match=r"a\.tif: the TIFF is damaged"):
        read_picture(tmp_path / "a.tif")


def test_what_is_no_picture_among_examples_is_counted(tmp_path, caplog):
    Image.fromarray(RGB).save(tmp_path / "a.png")
    (tmp_path / "b.cr2").touch()
    assert len(read_examples("part", [tmp_path], None).pictures) == 1
    assert caplog.messages == [f"Skipped 1 (not a picture): {tmp_path}/b.cr2"]
