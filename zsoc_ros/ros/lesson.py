"""One request of `~/teach_target`."""

from dataclasses import replace
from typing import Any

import numpy as np

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.labels import checked_min_score, clean_label
from zsoc_ros.core.targets import ExampleRequest, check_example_count, checked_distance
from zsoc_ros.perception.finder import Finder
from zsoc_ros.sources.image_messages import decode_message
from zsoc_ros.sources.pictures import decode_picture, reduced
from zsoc_ros.thresholds.estimate import LEAST_OBJECTS, choose_estimator
from zsoc_ros.tracking.recent_crops import RecentCrops

MAX_PICTURE_BYTES = 128_000_000
"""Of one request, in all: twenty raw pictures of 1080p."""
_TPR, _TNR = 0.8, 0.99


class Lesson:
    def __init__(self, request: Any, recent: RecentCrops) -> None:
        """Raises ZsocError for what can be refused without decoding a picture."""
        self._label = clean_label(request.label)
        self._distance = checked_distance(request.distance)
        self._min_score = checked_min_score(request.min_score)
        self._messages = [*request.images, *request.compressed_images]
        self._crops = recent.of_track(request.track_id) if request.track_id else []
        self._recent = recent
        if not self._messages and not self._crops:
            raise ZsocError("there is no example; give images, compressed_images or a track_id")
        check_example_count(len(self._messages) + len(self._crops))
        if (size := sum(len(each.data) for each in self._messages)) > MAX_PICTURE_BYTES:
            raise ZsocError(
                f"the pictures take {size // 10**6} MB, over {MAX_PICTURE_BYTES // 10**6}; "
                "compress or shrink them"
            )

    def request(self, finder: Finder) -> ExampleRequest:
        """Slow, so not for the executor."""
        pictures = [_picture(each, number) for number, each in enumerate(self._messages, start=1)]
        request = ExampleRequest.checked(
            self._label, pictures, self._distance, self._min_score, crops=self._crops
        )
        return request if request.distance else self._with_estimate(request, finder)

    def _with_estimate(self, request: ExampleRequest, finder: Finder) -> ExampleRequest:
        crops = self._recent.one_of_each()
        if len(crops) < LEAST_OBJECTS:
            remark = f"an estimate needs {LEAST_OBJECTS} recent tracks, and there are {len(crops)}"
            return replace(request, remark=remark)
        try:
            estimator = choose_estimator(finder.fingerprint, finder.settings)
            curves = estimator.curves(np.stack(crops))
        except ZsocError as error:
            return replace(request, remark=f"no estimate: {error}")
        # Among unlike things the TNR alone would allow any sibling, and among like ones the TPR.
        distance = min(curves.distance_for_tpr(_TPR), curves.distance_for_tnr(_TNR))
        tpr, tnr = curves.at(distance)
        remark = f"estimated from {len(crops)} recent tracks, for {tpr:.0%} TPR and {tnr:.0%} TNR"
        return replace(request, distance=distance, remark=remark)


def _picture(message: Any, number: int) -> Rgb:
    try:
        if hasattr(message, "encoding") or "bayer" in message.format.lower():
            return reduced(decode_message(message))
        # Unlike a camera's frame, a photo is turned upright.
        return reduced(decode_picture(bytes(message.data)))
    except ZsocError as error:
        raise ZsocError(f"example {number}: {error}") from error
