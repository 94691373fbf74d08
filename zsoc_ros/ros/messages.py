"""Results, positions and targets as ROS messages."""

import array
import math
from collections.abc import Iterator

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Vector3
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA, Header
from vision_msgs.msg import (
    BoundingBox2D,
    BoundingBox3D,
    Detection2D,
    Detection2DArray,
    Detection3D,
    Detection3DArray,
    ObjectHypothesisWithPose,
)
from visualization_msgs.msg import Marker, MarkerArray

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.results import Result, SeenObject
from zsoc_ros.core.targets import AnyTarget, ExampleTarget, Targets
from zsoc_ros.geometry import positions
from zsoc_ros.msg import Decision, DecisionArray, Target, TargetArray

# Longer than a slow machine's frame, yet nothing is left in view once the node idles.
_MARKER_LIFE_S = 5
_TEXT_HEIGHT_M = 0.1


def image(rgb: Rgb, header: Header) -> Image:
    height, width = rgb.shape[:2]
    message = Image(header=header, height=height, width=width, step=3 * width, encoding="rgb8")
    # Given bytes, rclpy would check each one in Python.
    message.data = array.array("B")
    message.data.frombytes(rgb.ravel().data)
    return message


def bounding_box(box: Box) -> BoundingBox2D:
    message = BoundingBox2D(size_x=float(box.width), size_y=float(box.height))
    message.center.position.x, message.center.position.y = map(float, box.center)
    return message


def hypotheses(seen: SeenObject) -> list[ObjectHypothesisWithPose]:
    """One for each label that accepted the object, the surest first."""
    results = []
    for decision in sorted(seen.decisions, key=lambda decision: -decision.score):
        if decision.accepted:
            result = ObjectHypothesisWithPose()
            result.hypothesis.class_id, result.hypothesis.score = decision.label, decision.score
            results.append(result)
    return results


def detection(seen: SeenObject, header: Header) -> Detection2D:
    return Detection2D(
        header=header, results=hypotheses(seen), bbox=bounding_box(seen.box), id=seen.id or ""
    )


def accepted(result: Result, header: Header) -> Detection2DArray:
    detections = [detection(seen, header) for seen in result.accepted]
    return Detection2DArray(header=header, detections=detections)


def decisions(result: Result, header: Header) -> DecisionArray:
    message = DecisionArray(header=header, revision=result.revision)
    for seen in result.objects:
        about_the_box = {
            "bbox": bounding_box(seen.box),
            "id": seen.id or "",
            "detector_class": seen.detector_class or "",
            "localized": seen.localized,
        }
        message.decisions += [
            Decision(**about_the_box, **vars(decision), accepted=decision.accepted)
            for decision in seen.decisions
        ]
    return message


def target_array(targets: Targets) -> TargetArray:
    return TargetArray(revision=targets.revision, targets=list(map(_target, targets)))


def _target(target: AnyTarget) -> Target:
    message = Target(
        label=target.label,
        negatives=list(target.negatives),
        source=target.source,
        min_score=float(target.min_score or 0),
    )
    if isinstance(target, ExampleTarget):
        message.example_count, message.distance = len(target.vectors), float(target.distance)
    return message


def pose(position: positions.Point, yaw: float = 0.0) -> Pose:
    x, y, z = position
    upright = Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2))
    return Pose(position=Point(x=x, y=y, z=z), orientation=upright)


def approach_pose(approach: positions.Approach, header: Header) -> PoseStamped:
    return PoseStamped(header=header, pose=pose((approach.x, approach.y, 0.0), approach.yaw))


def accepted_3d(result: Result, header: Header) -> Detection3DArray:
    message = Detection3DArray(header=header)
    for seen in result.accepted:
        if seen.position and seen.size:
            results = hypotheses(seen)
            for each in results:
                each.pose.pose = pose(seen.position)
            x, y, z = seen.size
            bbox = BoundingBox3D(center=pose(seen.position), size=Vector3(x=x, y=y, z=z))
            message.detections.append(
                Detection3D(header=header, results=results, bbox=bbox, id=seen.id or "")
            )
    return message


def markers(placed: Detection3DArray) -> MarkerArray:
    return MarkerArray(markers=list(_markers(placed)))


def _markers(placed: Detection3DArray) -> Iterator[Marker]:
    yield Marker(header=placed.header, action=Marker.DELETEALL)
    for number, detection in enumerate(placed.detections):
        best = detection.results[0].hypothesis
        shared = {
            "header": placed.header,
            "id": number,
            "pose": detection.bbox.center,
            "lifetime": Duration(sec=_MARKER_LIFE_S),
        }
        green, white = ColorRGBA(g=0.8, b=0.3, a=0.4), ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
        yield Marker(**shared, ns="boxes", type=Marker.CUBE, scale=detection.bbox.size, color=green)
        yield Marker(
            **shared,
            ns="labels",
            type=Marker.TEXT_VIEW_FACING,
            scale=Vector3(z=_TEXT_HEIGHT_M),
            color=white,
            text=f"{best.class_id} {best.score:.2f}",
        )
