import gzip
import io
import struct
from contextlib import closing
from itertools import takewhile
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from support.bags import image

from zsoc_ros import ZsocError
from zsoc_ros.geometry.depth import DepthUnits
from zsoc_ros.sources.bags.reader import Bag
from zsoc_ros.sources.depth_messages import depth_pixels
from zsoc_ros.sources.pairing import RecentImages

COUNTS = np.array([[1500, 0], [65535, 300]], dtype=np.uint16)
METRES = [[1.5, np.nan], [np.nan, 0.3]]


def decode_depth(message, depth_scale):
    return DepthUnits(depth_scale).in_metres(depth_pixels(message))[0]


def rvl(pixels):
    """As compressed_depth_image_transport writes it, one pixel at a time."""
    numbers, last, values = [], 0, pixels.ravel().tolist()
    while values:
        zeros = len(list(takewhile(lambda value: not value, values)))
        run = list(takewhile(bool, values[zeros:]))
        numbers += [zeros, len(run)]
        for value in run:
            numbers.append(2 * (value - last) if value >= last else 2 * (last - value) - 1)
            last = value
        values = values[zeros + len(run) :]
    digits = ""
    for number in numbers:
        *lower, top = map(int, reversed(f"{number:o}"))
        digits += "".join(f"{digit + 8:x}" for digit in lower) + f"{top:x}"
    words = np.frombuffer(bytes.fromhex(digits + "0" * (-len(digits) % 8)), ">u4").astype("<u4")
    content = bytes(12) + struct.pack("<II", *pixels.shape[::-1]) + words.tobytes()
    return SimpleNamespace(format="16UC1; compressedDepth rvl", data=content)


def compressed(pixels, kind, a=0.0, b=0.0, cut=None):
    content = struct.pack("<iff", 0, a, b) + cv2.imencode(".png", pixels)[1].tobytes()
    return SimpleNamespace(format=kind, data=content[:cut])


def test_depth_over_zstd():
    header = struct.pack("<IIBII", *COUNTS.shape, 0, COUNTS.strides[0], 5) + b"16UC1"
    message = SimpleNamespace(format="zstd", data=header + gzip.compress(COUNTS.tobytes()))
    np.testing.assert_allclose(decode_depth(message, 0.001), METRES, rtol=1e-6)


def test_raw_big_endian_and_compressed_depth_agree():
    swapped = image(COUNTS.astype(">u2"), 0, encoding="mono16")
    swapped.is_bigendian = 1
    packed = compressed(COUNTS, "16UC1; compressedDepth png")
    signed = image(np.where(COUNTS < 9999, COUNTS, 0).astype("<i2"), 0, encoding="16SC1")
    tiff = SimpleNamespace(
        format="32FC1; tiff compressed", data=cv2.imencode(".tiff", np.float32(METRES))[1]
    )
    raw = image(COUNTS, 0, encoding="16UC1")
    for message in (raw, swapped, signed, packed, compressed(COUNTS, ""), tiff, rvl(COUNTS)):
        np.testing.assert_allclose(decode_depth(message, 0.001), METRES, rtol=1e-6)


@given(arrays(np.uint16, (5, 7), elements=st.just(0) | st.integers(0, 65535)), st.integers(1, 40))
def test_rvl_comes_back_exactly_and_not_at_all_if_it_is_cut(pixels, cut):
    message = rvl(pixels)
    assert (depth_pixels(message) == pixels).all()
    message.data = message.data[:-cut]
    with pytest.raises(ZsocError, match="damaged"):
        depth_pixels(message)


def test_compressed_float_depth_is_stored_inverted():
    a, b = 10100.0, -1009.0
    inverse = np.nan_to_num(a / np.array(METRES) + b).astype(np.uint16)
    message = compressed(inverse, "32FC1; compressedDepth png", a, b)
    np.testing.assert_allclose(decode_depth(message, 0.001), METRES, rtol=1e-3)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (SimpleNamespace(format="16UC1; jpeg compressed", data=b"\xff\xd8"), "not keep distances"),
        (image(COUNTS.astype(np.uint8), 0, encoding="8UC1"), "'8UC1' is not depth"),
        (compressed(COUNTS, "32FC1; compressedDepth", cut=5), "holds no PNG"),
        (compressed(COUNTS, "16UC1; compressedDepth", cut=58), "damaged"),
        (compressed(COUNTS.astype(np.uint8), "16UC1; compressedDepth"), "8 bits"),
    ],
)
def test_other_depth_is_refused_by_name(message, cause):
    with pytest.raises(ZsocError, match=cause):
        decode_depth(message, 0.001)


def test_a_robots_depth_is_the_same_in_three_transports(shared_data):
    depths_m = []
    for name in ("raw", "compressed", "compressedDepth"):
        with closing(Bag(shared_data / "bags" / "spot" / f"{name}.bag")) as bag:
            (message,) = bag.messages([topic for topic in bag.topics if "/depth/" in topic])
        depths_m.append(decode_depth(message.content, 0.001))
    assert np.isfinite(depths_m[0]).mean() > 0.5
    np.testing.assert_array_equal(depths_m[1:], [depths_m[0]] * 2)


def test_a_match_outlives_the_images_that_are_kept_and_a_restart_forgets_them():
    recent = RecentImages(0.05)
    early = recent.match(10**9)
    for step in range(1000):
        recent.add(image(COUNTS, step * 10**8), step)
    assert (early.found, recent.match(10**9).found) == (10, None)
    recent.add(image(COUNTS, 0), "again")
    assert recent.match(999 * 10**8).found is None


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["png", "tiff"])
def test_a_picture_that_has_lost_pixels_gives_no_depth(kind):
    counts = np.random.default_rng(0).integers(1, 60_000, (48, 64), np.uint16)
    Image.fromarray(counts).save(file := io.BytesIO(), kind)
    whole = file.getvalue()
    assert (depth_pixels(SimpleNamespace(format=kind, data=whole)) == counts).all()
    for length in range(100, len(whole) - 20, 97):
        with pytest.raises(ZsocError, match="damaged"):
            depth_pixels(SimpleNamespace(format=kind, data=whole[:length]))
