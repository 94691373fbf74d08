"""Video files."""

import logging
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.sources.pictures import check_size
from zsoc_ros.sources.recordings import Shot

VIDEO_SUFFIXES = frozenset({".avi", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".webm"})
_USUAL_RATE_HZ = 30.0

log = logging.getLogger(__name__)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith(".")


class Video:
    """Stamps count from the video's start."""

    topic = ""
    start_ns = 0

    def __init__(self, path: Path) -> None:
        self.path, self.files = path, [path]
        self.warnings: list[str] = []
        capture = self._open()
        rate_hz = capture.get(cv2.CAP_PROP_FPS)
        self.rate_hz = rate_hz if 0 < rate_hz <= 1000 else _USUAL_RATE_HZ
        self._frame_count = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        self.duration_ns = round(max(self._frame_count - 1, 0) * NS_PER_S / self.rate_hz)
        capture.release()

    def shots(self, start_ns: int = 0, end_ns: int | None = None) -> Iterator[Shot]:
        capture = self._open()
        count, stamp_ns = 0, -1
        try:
            while (read := capture.read())[0]:
                stated_ns = round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
                # Some containers state no times, so the frame rate stands in.
                step_ns = round(NS_PER_S / self.rate_hz)
                stamp_ns = stated_ns if stated_ns > stamp_ns else stamp_ns + step_ns
                count += 1
                if end_ns is not None and stamp_ns > end_ns:
                    return
                if stamp_ns >= start_ns:
                    yield Shot(stamp_ns, stamp_ns, "", partial(_to_rgb, read[1]))
        finally:
            capture.release()
        if not count:
            raise ZsocError(f"{self.path} has no frame that can be decoded")
        # The stated count is an estimate in some containers.
        if count < 0.9 * self._frame_count:
            self.warn(f"it ends after {count} of its {self._frame_count} frames")

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)
            log.warning("%s: %s", self.path, text)

    def close(self) -> None:
        """Nothing stays open between two passes."""

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise ZsocError(f"{self.path} is not a video that OpenCV can read")
        sides = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
        try:
            check_size(*(max(int(capture.get(side)), 1) for side in sides))
        except ZsocError as error:
            raise ZsocError(f"{self.path}: {error}") from error
        return capture


def _to_rgb(bgr: np.ndarray) -> Rgb:
    return np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), dtype=np.uint8)
