"""One picture in every encoding gives the same colours."""

import io
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from zsoc_ros import ZsocError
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
        ("mono16", (GREY * np.uint16(256)).astype("<u2")),
        ("mono16", (GREY * np.uint16(256)).astype(">u2")),
        ("mono16", GREY.astype(np.uint16) * 16),
    ],
    ids=["8 bits", "little-endian", "big-endian", "12-bit sensor"],
)
def test_grey_encodings(encoding, pixels):
    assert (decode_message(message(encoding, pixels, padding=3)) == GREY[..., None]).all()


@pytest.mark.parametrize(
    "image",
    [
        compressed(RGB[..., ::-1], "jpg", "rgb8; jpeg compressed bgr8"),
        compressed(RGB[..., ::-1], "png"),
        compressed(mosaic("grbg"), "png", "bayer_grbg8; png compressed "),
    ],
)
def test_compressed_images(image):
    assert np.abs(decode_message(image)[MIDDLES].astype(int) - RGB[MIDDLES]).max() <= 3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"encoding": "32FC1"}, "'32FC1' is not supported"),
        ({"encoding": "8UC3"}, "'8UC3' is not supported"),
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
    st.sampled_from(["jpg", "png", "bmp", "tiff", "ppm", "webp"]),
    st.lists(st.tuples(st.integers(0, 40) | st.integers(0, 5000), st.integers(0, 255)), max_size=4),
    st.sampled_from([(1, 1), (2, 3), (HEIGHT, WIDTH)]),
)
def test_any_damage_gives_a_picture_or_a_cause(described, suffix, changes, size):
    image = compressed(RGB[: size[0], : size[1]], suffix, described)
    image.data = bytearray(image.data)
    for place, value in changes:
        image.data[place % len(image.data)] = value
    try:
        rgb = decode_message(image)
    except ZsocError:
        assert changes or (described and min(size) < 3)
        return
    assert (rgb.dtype, rgb.shape[2], rgb.size > 0) == (np.uint8, 3, True)
