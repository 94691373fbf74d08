"""Video files."""

import logging
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S, Frame

VIDEO_SUFFIXES = frozenset({".avi", ".gif", ".m4v", ".mkv", ".mov", ".mp4", ".mpg", ".webm"})
_USUAL_RATE_HZ = 30.0

log = logging.getLogger(__name__)


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith(".")


class Video:
    """Stamps count from the video's start."""

    def __init__(self, path: Path) -> None:
        self.path = path
        capture = self._open()
        rate_hz = capture.get(cv2.CAP_PROP_FPS)
        self.rate_hz = rate_hz if 0 < rate_hz <= 1000 else _USUAL_RATE_HZ
        self.frame_count = max(int(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
        capture.release()

    def frames(self) -> Iterator[Frame]:
        capture = self._open()
        count, stamp_ns = 0, -1
        try:
            while (read := capture.read())[0]:
                stated_ns = round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
                # Some containers state no times, so the frame rate stands in.
                step_ns = round(NS_PER_S / self.rate_hz)
                stamp_ns = stated_ns if stated_ns > stamp_ns else stamp_ns + step_ns
                rgb = np.asarray(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB), dtype=np.uint8)
                count += 1
                yield Frame(rgb, stamp_ns, str(self.path))
        finally:
            capture.release()
        if not count:
            raise ZsocError(f"{self.path} has no frame that can be decoded")
        # The stated count is an estimate in some containers.
        if self.frame_count and count < 0.9 * self.frame_count:
            log.warning("%s ends after %d of its %d frames", self.path, count, self.frame_count)

    def _open(self) -> cv2.VideoCapture:
        capture = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise ZsocError(f"{self.path} is not a video that OpenCV can read")
        return capture
