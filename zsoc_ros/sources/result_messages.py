"""Results as vision_msgs, for the node's topics and for a written bag alike."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from zsoc_ros.core.boxes import Box
from zsoc_ros.core.results import Result, SeenObject
from zsoc_ros.geometry.positions import Point

Scores = Iterable[tuple[str, float]]
"""Labels, each with its score."""


class ResultMessages(NamedTuple):
    """The classes of two packages, from rclpy or from rosbags. The latter have no defaults."""

    geometry: Any
    vision: Any

    def accepted(self, result: Result, header: Any, has_whole_frame: bool = False) -> Any:
        shown = (it for it in result.accepted if it.localized or has_whole_frame)
        detections = [self.detection(it, header) for it in shown]
        return self.vision.Detection2DArray(header=header, detections=detections)

    def accepted_3d(self, result: Result, header: Any) -> Any:
        detections = [
            self.detection_3d(header, it.id or "", _scores(it), it.position, it.size)
            for it in result.accepted
            if it.position and it.size
        ]
        return self.vision.Detection3DArray(header=header, detections=detections)

    def detection(self, seen: SeenObject, header: Any) -> Any:
        results, bbox = self._results(_scores(seen), (0.0, 0.0, 0.0)), self.bounding_box(seen.box)
        return self.vision.Detection2D(header=header, results=results, bbox=bbox, id=seen.id or "")

    def detection_3d(self, header: Any, id: str, scores: Scores, at: Point, size: Point) -> Any:
        x, y, z = size
        sides = self.geometry.Vector3(x=x, y=y, z=z)
        bbox = self.vision.BoundingBox3D(center=self.pose(at), size=sides)
        results = self._results(scores, at)
        return self.vision.Detection3D(header=header, results=results, bbox=bbox, id=id)

    def bounding_box(self, box: Box) -> Any:
        x, y, width, height = map(float, (*box.center, box.width, box.height))
        center = self.vision.Pose2D(position=self.vision.Point2D(x=x, y=y), theta=0.0)
        return self.vision.BoundingBox2D(center=center, size_x=width, size_y=height)

    def pose(self, position: Point, yaw: float = 0.0) -> Any:
        x, y, z = position
        upright = self.geometry.Quaternion(x=0.0, y=0.0, z=math.sin(yaw / 2), w=math.cos(yaw / 2))
        return self.geometry.Pose(position=self.geometry.Point(x=x, y=y, z=z), orientation=upright)

    def _results(self, scores: Scores, position: Point) -> list[Any]:
        pose = self.geometry.PoseWithCovariance(pose=self.pose(position), covariance=np.zeros(36))
        hypotheses = (self.vision.ObjectHypothesis(class_id=a, score=b) for a, b in scores)
        return [self.vision.ObjectHypothesisWithPose(hypothesis=it, pose=pose) for it in hypotheses]


def box_of(bbox: Any) -> Box:
    """Undo `bounding_box`. In ROS 1's vision_msgs the centre holds x and y itself."""
    center = getattr(bbox.center, "position", bbox.center)
    return Box(center.x, center.y, center.x, center.y).grown(bbox.size_x / 2, bbox.size_y / 2)


def _scores(seen: SeenObject) -> Scores:
    """Of the labels that accepted the object, the surest first."""
    ranked = sorted(seen.decisions, key=lambda decision: -decision.score)
    return [(it.label, it.score) for it in ranked if it.accepted]
