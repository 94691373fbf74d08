"""One picture in every encoding gives the same colours."""

import gzip
import io
import re
import runpy
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from zsoc_ros import ZsocError
from zsoc_ros.sources import image_messages
from zsoc_ros.sources.image_messages import decode_message
from zsoc_ros.sources.pictures import decode_picture

HEIGHT, WIDTH = 32, 48
RGB = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
RGB[:16, :16], RGB[:16, 16:], RGB[16:, :16], RGB[16:, 16:] = (
    (220, 30, 40), (20, 200, 60), (30, 60, 210), (240, 220, 50),
)  # fmt: skip
GREY = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)
# The middle of each patch, away from where interpolation mixes colours.
MIDDLES = np.ix_([8, 24], [8, 32])


def message(encoding, pixels, *, padding=0, height=HEIGHT):
    rows = [row.tobytes() + b"\xff" * padding for row in pixels]
    return SimpleNamespace(
        encoding=encoding,
        height=height,
        width=WIDTH,
        step=len(rows[0]),
        is_bigendian=pixels.dtype.byteorder == ">",
        data=b"".join(rows),
    )


def mosaic(order):
    pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for place, colour in enumerate(order):
        cells = np.s_[place // 2 :: 2, place % 2 :: 2]
        pixels[cells] = RGB[..., "rgb".index(colour)][cells]
    return pixels


def yuv_planes():
    """BT.601 with studio swing, as cameras send it."""
    matrix = [[0.257, 0.504, 0.098], [-0.148, -0.291, 0.439], [0.439, -0.368, -0.071]]
    return np.moveaxis((RGB @ np.transpose(matrix) + [16, 128, 128]).round().astype(np.uint8), 2, 0)


def packed(order):
    y, u, v = yuv_planes()
    parts = {"0": y[:, ::2], "1": y[:, 1::2], "u": u[:, ::2], "v": v[:, ::2]}
    return np.stack([parts[part] for part in order], axis=2)


def semi_planar(order):
    y, u, v = yuv_planes()
    colour = np.stack([{"u": u, "v": v}[part][::2, ::2] for part in order], axis=2)
    return np.vstack([y, colour.reshape(HEIGHT // 2, WIDTH)])


def compressed(pixels, suffix, described=None):
    content = cv2.imencode(f".{suffix}", pixels)[1].tobytes()
    return SimpleNamespace(format=described or suffix, data=content)


OPAQUE = np.full_like(GREY, 255)
COLOUR = {
    "rgb8": RGB,
    "bgr8": RGB[..., ::-1],
    "rgba8": np.dstack([RGB, OPAQUE]),
    "bgra8": np.dstack([RGB[..., ::-1], OPAQUE]),
    "rgb16": RGB.astype(">u2") * np.array(256, ">u2"),
    **{f"bayer_{order}8": mosaic(order) for order in ("rggb", "bggr", "gbrg", "grbg")},
    "bayer_rggb16": mosaic("rggb").astype("<u2") * 256,
    "yuyv": packed("0u1v"),
    "yuv422_yuy2": packed("0u1v"),
    "uyvy": packed("u0v1"),
    "yuv422": packed("u0v1"),
    "nv12": semi_planar("uv"),
    "nv21": semi_planar("vu"),
    "8UC3": RGB[..., ::-1],
    "8UC4": np.dstack([RGB[..., ::-1], OPAQUE]),
    "16UC3": RGB[..., ::-1].astype("<u2") * 256,
    "32FC3": RGB[..., ::-1].astype("<f4") / 255,
    "bgra16": np.dstack([RGB[..., ::-1].astype("<u2") * 16, OPAQUE.astype("<u2") * 257]),
    "bayer_gbrg12": mosaic("gbrg").astype("<u2") * 16,
    "YUYV": packed("0u1v"),
}


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("encoding", COLOUR)
def test_colour_encodings(encoding, padding):
    rgb = decode_message(message(encoding, COLOUR[encoding], padding=padding))
    assert (rgb.shape, rgb.dtype) == (RGB.shape, np.uint8)
    assert np.abs(rgb[MIDDLES].astype(int) - RGB[MIDDLES]).max() <= 3


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("mono8", GREY),
        ("8UC1", GREY),
        ("Y16", GREY.astype(np.uint16) * 4),
        ("32FC1", GREY.astype("<f4") / 256),
        ("mono16", (GREY * np.uint16(256)).astype("<u2")),
        ("mono16", (GREY * np.uint16(256)).astype(">u2")),
        ("mono16", GREY.astype(np.uint16) * 16),
    ],
)
def test_grey_encodings(encoding, pixels):
    assert (decode_message(message(encoding, pixels, padding=3)) == GREY[..., None]).all()


@pytest.mark.parametrize("has_step_of_all_planes", [False, True])
@pytest.mark.parametrize("encoding", ["nv21", "nv24", "i420"])
def test_planar_encodings(encoding, has_step_of_all_planes):
    y, u, v = yuv_planes()
    colour = {"nv21": np.dstack([v, u])[::2, ::2], "nv24": np.dstack([u, v])}
    planes = np.r_[y.ravel(), colour.get(encoding, np.stack([u, v])[:, ::2, ::2]).ravel()]
    image = message(
        encoding, planes.reshape((HEIGHT, -1) if has_step_of_all_planes else (-1, WIDTH))
    )
    assert np.abs(decode_message(image)[MIDDLES].astype(int) - RGB[MIDDLES]).max() <= 3


def with_glint(pixels):
    pixels[0, 0] = 65535
    return pixels


@pytest.mark.parametrize(
    ("encoding", "pixels"),
    [
        ("mono16", 29000 + 3 * GREY.astype(np.uint16)),
        ("16UC1", with_glint(4 * GREY.astype(np.uint16))),
        ("32FC1", 290 + GREY.astype("<f4") / 10),
        ("16SC1", GREY.astype("<i2") - 128),
    ],
    ids=["thermal in centikelvin", "infrared with a glint", "thermal in kelvin", "signed"],
)
def test_a_narrow_range_is_stretched(encoding, pixels):
    stretched = (GREY[MIDDLES].astype(int) - GREY.min()) * 255 / np.ptp(GREY)
    images = [message(encoding, pixels)]
    images += [compressed(pixels, "tiff", f"{encoding}; tiff compressed ")] * (encoding != "16SC1")
    for image in images:
        assert np.abs(decode_message(image)[MIDDLES][..., 0] - stretched).max() <= 2


def test_a_dark_frames_noise_is_not_stretched_to_white():
    noise = np.random.default_rng(0).integers(400, 406, GREY.shape, np.uint16)
    assert decode_message(message("mono16", noise)).max() < 32


def test_a_mosaic_that_the_publisher_has_made_grey_is_not_demosaiced_again():
    grey = np.random.default_rng(0).integers(0, 256, GREY.shape, np.uint8)
    image = compressed(grey, "png", "bayer_rggb8; jpeg compressed mono8")
    assert (decode_message(image) == grey[..., None]).all()


def test_the_oldest_opencv_has_every_constant(monkeypatch):
    for name in dir(cv2):
        if re.match(r"COLOR_Bayer[RGB]{4}2", name):
            monkeypatch.delattr(cv2, name)
    decode = runpy.run_path(image_messages.__file__)["decode_message"]
    assert (decode(message("bayer_grbg8", mosaic("grbg")))[MIDDLES] == RGB[MIDDLES]).all()


@pytest.mark.parametrize("encoding", ["yuyv", "uyvy"])
def test_an_odd_width_of_pairs_never_reaches_opencv_whose_oldest_would_crash(encoding, monkeypatch):
    monkeypatch.delattr(cv2, "cvtColor")
    image = message(encoding, RGB[..., :2])
    image.width -= 1
    with pytest.raises(ZsocError, match=f"a {encoding} image cannot be 47x32"):
        decode_message(image)


def zstd_transport(raw):
    layout = raw.height, raw.width, raw.is_bigendian, raw.step, len(raw.encoding)
    content = struct.pack("<IIBII", *layout) + raw.encoding.encode() + gzip.compress(raw.data)
    return SimpleNamespace(format="zstd", data=content)


@pytest.mark.parametrize(
    "image",
    [
        compressed(RGB[..., ::-1], "jpg", "rgb8; jpeg compressed bgr8"),
        compressed(RGB[..., ::-1], "png"),
        compressed(mosaic("grbg"), "png", "bayer_grbg8; png compressed "),
        compressed(mosaic("bggr"), "png", "bayer_bggr8; png compressed bayer_bggr8"),
        compressed(mosaic("rggb").astype(np.uint16) * 16, "png", "bayer_rggb16; png compressed "),
        compressed(RGB[..., ::-1], "png", "bayer_rggb8; jpeg compressed bgr8"),
        compressed(RGB[..., ::-1], "png", "bayer_rggb8; jpeg compressed "),
        compressed(RGB[..., ::-1].astype(np.uint16) * 16, "png", "rgb16; png compressed bgr16"),
        compressed(RGB, "png", "rgb8; png compressed rgb8"),
        compressed(RGB, "tiff", "rgb8; tiff compressed "),
        compressed(RGB[..., ::-1], "tiff", "bgr8; tiff compressed "),
        zstd_transport(message("bgr8", RGB[..., ::-1], padding=2)),
        SimpleNamespace(encoding="MJPEG", data=compressed(RGB[..., ::-1], "jpg").data),
    ],
)
def test_compressed_images(image):
    assert np.abs(decode_message(image)[MIDDLES].astype(int) - RGB[MIDDLES]).max() <= 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"encoding": "32FC2"}, "'32FC2' is not supported"),
        ({"encoding": "yuv411"}, "'yuv411' is not supported"),
        ({"data": bytes(100)}, "too short: 100 bytes of 4608"),
        ({"step": WIDTH}, "step is 48"),
        ({"width": 0, "height": 0}, "empty: 0x0"),
        ({"width": 10**5, "height": 10**5}, "limit"),
    ],
)
def test_a_broken_image_is_refused_by_name(change, cause):
    with pytest.raises(ZsocError, match=cause):
        decode_message(SimpleNamespace(**vars(message("rgb8", RGB)) | change))


@pytest.mark.parametrize("length", [0, 10, 300, 650])
def test_a_cut_off_jpeg_is_refused(length):
    image = compressed(RGB, "jpg")
    assert len(image.data) > length
    with pytest.raises(ZsocError, match="cannot decode the format 'jpg'"):
        decode_message(SimpleNamespace(format="jpg", data=image.data[:length]))


sizes = st.integers(0, 9)


@given(
    st.sampled_from([*COLOUR, "mono8", "mono16"]),
    sizes,
    sizes,
    st.integers(0, 60),
    st.integers(0, 600),
)
def test_any_header_gives_a_picture_of_its_size_or_a_cause(encoding, width, height, step, length):
    fields = {"encoding": encoding, "width": width, "height": height, "step": step}
    try:
        rgb = decode_message(SimpleNamespace(**fields, is_bigendian=0, data=bytes(length)))
    except ZsocError:
        return
    assert rgb.shape == (height, width, 3)


def test_a_photo_is_turned_upright_but_a_camera_message_is_not():
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112] = 6
    Image.fromarray(RGB).save(file, "png", exif=exif)
    assert (decode_picture(file.getvalue()) == np.rot90(RGB, -1)).all()
    assert (decode_message(SimpleNamespace(format="png", data=file.getvalue())) == RGB).all()


@given(st.sampled_from(["rgb8", "bgr8", "rgba8", "bgra8"]), st.integers(0, 7), st.integers(0, 99))
def test_any_pixels_come_back_exactly(encoding, padding, seed):
    rgb = np.random.default_rng(seed).integers(0, 256, RGB.shape, dtype=np.uint8)
    channels = {"a": OPAQUE, **dict(zip("rgb", np.moveaxis(rgb, 2, 0), strict=True))}
    pixels = np.dstack([channels[name] for name in encoding[:-1]])
    assert (decode_message(message(encoding, pixels, padding=padding)) == rgb).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("described", ["", "bayer_rggb8; compressed"])
@given(
    st.sampled_from(["jpeg", "png", "bmp", "tiff", "ppm", "webp"]),
    st.lists(st.tuples(st.integers(0, 40) | st.integers(0, 5000), st.integers(0, 255)), max_size=4),
    st.sampled_from([(1, 1), (2, 3), (HEIGHT, WIDTH)]),
)
def test_any_damage_gives_a_picture_or_a_cause(described, suffix, changes, size):
    # Not through OpenCV, whose release 4.5.4 cannot write so small a picture in every format.
    Image.fromarray(RGB[: size[0], : size[1]]).save(file := io.BytesIO(), suffix)
    image = SimpleNamespace(format=described or suffix, data=bytearray(file.getvalue()))
    for place, value in changes:
        image.data[place % len(image.data)] = value
    try:
        rgb = decode_message(image)
    except ZsocError:
        assert changes or (described and min(size) < 3)
        return
    assert (rgb.dtype, rgb.shape[2], rgb.size > 0) == (np.uint8, 3, True)
