"""Input past the limits of docs/limits.md is refused by name, under a cap on memory."""

import io
import json
import os
import struct
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image
from support.bags import true_boxes
from support.fakes import ColourEncoder, fake_finder

from zsoc_ros import Settings, ZsocError
from zsoc_ros.sources.compression import zstd
from zsoc_ros.sources.detection_messages import proposals_from


def png(width, height):
    """The header of a 16-bit picture, and enough zeros that a reader would set out on it."""

    def chunk(content):
        return (
            struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))
        )

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, 16, 0, 0, 0, 0)
    pixels = b"IDAT" + zlib.compress(bytes(100_000))
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(pixels) + chunk(b"IEND")


def saved(kind, size):
    file = io.BytesIO()
    Image.new("L", size).save(file, kind)
    return file.getvalue()


def aliases(key):
    """Ten lines that stand for a thousand million values."""
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]" for n in range(1, 10)]
    return "\n".join(["a0: &a0 x", *lines, f"{key}: *a9"])


def zeros(megabytes):
    packer = zstd.ZstdCompressor(level=1)
    return b"".join(packer.compress(bytes(10**6)) for _ in range(megabytes)) + packer.flush()


def full_targets_file():
    negatives = [f"thing {number}" for number in range(200)]
    targets = [{"label": f"label {number}", "negatives": negatives} for number in range(200)]
    return yaml.safe_dump({"targets": targets})


# What each file holds, and what its reader must say. A number is that many zeros.
CASES = {
    "picture-bomb.png": (png(20_000, 20_000), "the limit is 80,000,000 pixels"),
    "picture-over.png": (png(10_000, 10_000), "10000x10000; the limit"),
    "picture-thin.png": (png(1_000_000, 1), "30,000 a side"),
    "picture-long.png": (600_000_000, "over 500 MB"),
    "picture-8k.jpg": (lambda: saved("JPEG", (7680, 4320)), "read"),
    "message-bomb": (png(20_000, 20_000), "the limit is"),
    "depth-bomb": (png(12_000, 12_000), "the limit is"),
    "video-wide.gif": (lambda: saved("GIF", (31_000, 2)), "30,000 a side"),
    "record-bomb": (lambda: zeros(600), "unpacks to over 256 MB"),
    "label-marks": ("a" + "\u0301\u0316" * 500_000, "use at most 100"),
    "parameters-aliases": (aliases("negatives"), "aliases written out"),
    "parameters-loop": ("a: &a {b: *a}", "aliases written out"),
    "parameters-repeats": (f"a: &a {'x' * 10**6}\nnegatives: [{'*a, ' * 999}]", "written out"),
    "parameters-deep": ("[" * 60 + "]" * 60, "nested over 50 deep"),
    "parameters-deeper": ("[" * 10**6, "nest"),
    "parameters-long": (5_000_000, "over 4 MB"),
    "targets-aliases": (aliases("targets"), "aliases written out"),
    "targets-many": ("targets:\n" + "- mug\n" * 201, "at most 200"),
    "targets-version": (f"format_version: {'9' * 5000}\ntargets: []", "format_version"),
    "targets-full": (full_targets_file, "read"),
    "calibration-deep": ("[" * 10**6, "nested too deep"),
    "calibration-long": (17_000_000, "over 16 MB"),
    "truth-deep.json": ('{"images":' * 10**5, "nested too deep"),
    "truth-long.json": (1_100_000_000, "over 1000 MB"),
    "truth-aliases.yaml": (aliases("names"), "aliases written out"),
    "intervals-digits": (f"start,end,label\n0,{'9' * 5000}:00,mug", "is not a time"),
    "intervals-heading": (f"start{'_' * 130_000}x,end,label\n" * 5, "needs a row of headings"),
}


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    for name, (content, _) in CASES.items():
        content = content() if callable(content) else content
        if isinstance(content, int):
            (folder / name).touch()
            os.truncate(folder / name, content)
        else:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    script = Path(__file__).parent / "support" / "under_caps.py"
    done = subprocess.run([sys.executable, script, folder], capture_output=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", CASES)
def test_a_file_is_read_or_refused_within_the_caps(said, name):
    wanted = CASES[name][1]
    assert said[name] == "read" if wanted == "read" else wanted in said[name]
    assert len(said[name]) < 400


def test_another_nodes_boxes_are_limited_in_number_and_in_name():
    message = true_boxes([("x" * 10_000, (0, 0, 9, 9))], 0)
    message.detections *= 2000
    proposals = proposals_from(message, 100, 100, Settings())
    assert (len(proposals), len(proposals[0].detector_class)) == (2000, 100)
    message.detections *= 2
    with pytest.raises(ZsocError, match="4000 boxes, and the limit is 2000"):
        proposals_from(message, 100, 100, Settings())


def test_only_max_boxes_are_embedded():
    rgb = np.zeros((120, 160, 3), np.uint8)
    rgb[::4, ::4] = 255
    encoder = ColourEncoder()
    fake_finder(encoder, target="mug", negatives=["pear"], max_boxes=7).find(rgb)
    assert sum(encoder.crop_batches) == 7
