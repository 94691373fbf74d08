"""Results and targets as ROS messages."""

import array

from sensor_msgs.msg import Image
from std_msgs.msg import Header
from vision_msgs.msg import BoundingBox2D, Detection2D, Detection2DArray, ObjectHypothesisWithPose

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.boxes import Box
from zsoc_ros.core.results import Result, SeenObject
from zsoc_ros.core.targets import AnyTarget, ExampleTarget, Targets
from zsoc_ros.msg import Decision, DecisionArray, Target, TargetArray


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
