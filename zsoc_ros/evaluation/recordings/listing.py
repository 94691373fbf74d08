"""Remembers which frames a recording has, so that a second run need not read it."""

import itertools
import json
from collections.abc import Iterator
from functools import partial

from zsoc_ros.cache import Cache, content_key
from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.sources.recordings import Recording, Selection, Shot

PAGE_FRAMES = 500


def listed_shots(
    recording: Recording, selection: Selection, cache: Cache, recording_key: bytes
) -> Iterator[Shot]:
    """Yield the frames between the selection's ends. Decoding a listed one reads up to it."""
    window = selection.start_ns, selection.end_ns
    live = recording.shots(*window)
    last_place = (-1, 0)

    def decode_at(place: tuple[int, int]) -> Rgb:
        for shot in live:
            if shot.place == place:
                return shot.decode()
        raise ZsocError("the recording has changed while it was read")

    for number in itertools.count():
        key = content_key("frames", recording_key, str(window), str(number))
        if known := cache.get([key]):
            rows, warnings = json.loads(known[key])
            for time_ns, tie, stamp_ns, frame_id in rows:
                last_place = time_ns, tie
                yield Shot(time_ns, stamp_ns, frame_id, partial(decode_at, last_place), tie=tie)
            for warning in warnings:
                recording.warn(warning)
        else:
            rows = []
            for shot in live:
                if shot.place > last_place:
                    rows.append((*shot.place, shot.stamp_ns, shot.frame_id))
                    yield shot
                if len(rows) == PAGE_FRAMES:
                    break
            cache.put({key: json.dumps([rows, recording.warnings]).encode()})
        if len(rows) < PAGE_FRAMES:
            return
