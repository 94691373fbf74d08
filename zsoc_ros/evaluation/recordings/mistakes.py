"""Keeps a few of the worst mistakes, and draws them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.evaluation.recordings.clips import Clip
from zsoc_ros.evaluation.recordings.matching import Judged
from zsoc_ros.sources.pictures import read_picture

SHOWN = 6
SIDE_PX = 280
FOUND_COLOUR, TRUE_COLOUR = "#e4572e", "#1c7ed6"
# Frames closer than this show the same mistake.
_MOMENT_NS = 2 * NS_PER_S


@dataclass(frozen=True, eq=False)
class Mistake:
    gravity: float
    clip: Clip
    place: tuple[int, int]
    judged: Judged | None
    """None for an object that was never boxed."""
    true_box: Box | None = None


class Worst:
    def __init__(self) -> None:
        self.mistakes: list[Mistake] = []

    def offer(self, new: Mistake) -> None:
        alike = [
            old
            for old in self.mistakes
            if old.clip is new.clip and abs(old.place[0] - new.place[0]) < _MOMENT_NS
        ]
        if all(new.gravity > old.gravity for old in alike):
            kept = [old for old in self.mistakes if old not in alike]
            self.mistakes = sorted([*kept, new], key=lambda each: -each.gravity)[:SHOWN]


def drawn(mistakes: Sequence[Mistake]) -> Iterator[tuple[Mistake, Rgb]]:
    """Read each recording once, and decode only these frames."""
    wanted: dict[Clip, dict[tuple[int, int], list[Mistake]]] = defaultdict(dict)
    for mistake in mistakes:
        wanted[mistake.clip].setdefault(mistake.place, []).append(mistake)
    for clip, by_place in wanted.items():
        # A source that has changed since is no reason to lose the report.
        with suppress(ZsocError):
            for place, rgb in _frames(clip, set(by_place)):
                yield from ((mistake, _draw(rgb, mistake)) for mistake in by_place[place])


def _frames(clip: Clip, places: set[tuple[int, int]]) -> Iterator[tuple[tuple[int, int], Rgb]]:
    if not clip.recording:
        yield min(places), read_picture(clip.path)
        return
    try:
        for shot in clip.recording.shots(min(places)[0], max(places)[0]):
            if shot.place in places:
                yield shot.place, shot.decode()
    finally:
        clip.recording.close()


def _draw(rgb: Rgb, mistake: Mistake) -> Rgb:
    picture = Image.fromarray(rgb)
    picture.thumbnail((SIDE_PX, SIDE_PX))
    scale, canvas = picture.width / rgb.shape[1], ImageDraw.Draw(picture)
    found = mistake.judged.seen.box if mistake.judged else None
    for box, colour in ((mistake.true_box, TRUE_COLOUR), (found, FOUND_COLOUR)):
        if box and box.area:
            canvas.rectangle([edge * scale for edge in box], outline=colour, width=3)
    return np.asarray(picture)
