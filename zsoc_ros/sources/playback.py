"""A webcam, a video or a folder as the frames of a camera, for the player."""

import itertools
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.sources.discovery import SourceFile, discover
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.videos import Video

# A picture is sent over and over, so that a late subscriber gets it and a find is confirmed.
_PICTURE_RATE_HZ = 5

log = logging.getLogger(__name__)


class Showing(NamedTuple):
    rgb: Rgb
    duration_s: float
    """Zero from a webcam, which keeps its own time."""


def play(source: str, *, hold_s: float, loop: bool) -> Iterator[Showing]:
    """`source` is a webcam's number or device, or a path. A missing one is refused at once."""
    if re.fullmatch(r"\d{1,3}|/dev/video\d+|/dev/v4l/.+", source):
        capture = cv2.VideoCapture(int(source) if source.isdecimal() else source, cv2.CAP_V4L2)
        if not capture.isOpened():
            raise ZsocError(
                f"cannot open the webcam {source}; plug it in, or set source to a video or a folder"
            )
        return _film(capture, source)
    files = [each for each in discover([Path(source).expanduser()]) if each.kind != "bag"]
    if not files:
        raise ZsocError(f"{source} holds only bags; play those with 'ros2 bag play'")
    return _play_files(files, hold_s, loop)


def _film(capture: cv2.VideoCapture, source: str) -> Iterator[Showing]:
    while (read := capture.read())[0]:
        yield Showing(np.asarray(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB), dtype=np.uint8), 0.0)
    raise ZsocError(f"the webcam {source} has stopped; check its cable, and start again")


def _play_files(files: list[SourceFile], hold_s: float, loop: bool) -> Iterator[Showing]:
    while True:
        for file in list(files):
            try:
                yield from _play_file(file, hold_s)
            except ZsocError as error:
                files.remove(file)
                if not files:
                    raise
                log.warning("Skipped: %s", error)
        if not loop:
            return


def _play_file(file: SourceFile, hold_s: float) -> Iterator[Showing]:
    if file.kind == "picture":
        count = max(round(hold_s * _PICTURE_RATE_HZ), 1)
        yield from itertools.repeat(Showing(read_picture(file.path), hold_s / count), count)
    else:
        video = Video(file.path)
        yield from (Showing(shot.decode(), 1 / video.rate_hz) for shot in video.shots())
