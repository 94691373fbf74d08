"""Results, positions and targets as ROS messages."""

import array
from collections.abc import Iterator, Sequence

import geometry_msgs.msg
import vision_msgs.msg
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import PoseStamped, Vector3
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import ColorRGBA, Header
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.core.results import Result
from zsoc_ros.core.targets import AnyTarget, ExampleTarget, Targets
from zsoc_ros.geometry.approach import Approach
from zsoc_ros.memory import answers
from zsoc_ros.msg import Change, Decision, DecisionArray, RememberedObject, Target, TargetArray
from zsoc_ros.sources.result_messages import ResultMessages
from zsoc_ros.support.shrinking import as_jpeg

results = ResultMessages(geometry_msgs.msg, vision_msgs.msg)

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


def decisions(result: Result, header: Header) -> DecisionArray:
    message = DecisionArray(header=header, revision=result.revision)
    for seen in result.objects:
        about_the_box = {
            "bbox": results.bounding_box(seen.box),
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


def approach_pose(approach: Approach, header: Header) -> PoseStamped:
    pose = results.pose((approach.x, approach.y, 0.0), approach.yaw)
    return PoseStamped(header=header, pose=pose)


def remembered_3d(found: Sequence[answers.RememberedObject], header: Header) -> Detection3DArray:
    detections = [
        results.detection_3d(header, it.id, [(it.label, it.score)], it.position, it.size)
        for it in found
        if it.position and it.size
    ]
    return Detection3DArray(header=header, detections=detections)


def remembered(found: answers.RememberedObject, frame_id: str) -> RememberedObject:
    header = Header(stamp=_time(found.last_seen_ns), frame_id=frame_id)
    # A stamp of zero means the latest to tf, which keeps nothing as old as a sighting may be.
    placed = Header(frame_id=frame_id)
    message = RememberedObject(
        id=found.id,
        label=found.label,
        name=found.name,
        room=found.room,
        score=found.score,
        first_seen=_time(found.first_seen_ns),
        last_seen=header.stamp,
        present=found.present,
        gone_at=_time(found.gone_at_ns or 0),
        picture=jpeg(found.picture, header),
    )
    if found.position and found.size:
        message.has_pose = True
        message.size.x, message.size.y, message.size.z = found.size
        message.pose = PoseStamped(header=placed, pose=results.pose(found.position))
    if found.moved_from:
        message.has_moved, message.moved_from = True, results.pose(found.moved_from).position
    if found.approach:
        message.has_approach_pose = True
        message.approach_pose = approach_pose(found.approach, placed)
    return message


def change(told: answers.Change, frame_id: str) -> Change:
    header = Header(frame_id=frame_id)
    return Change(
        kind=told.kind,
        at=_time(told.at_ns),
        object=remembered(told.object, frame_id),
        before=jpeg(told.before, header),
        after=jpeg(told.after, header),
    )


def jpeg(rgb: Rgb | None, header: Header) -> CompressedImage:
    if rgb is None:
        return CompressedImage()
    message = CompressedImage(header=header, format="bgr8; jpeg compressed bgr8")
    message.data = array.array("B", as_jpeg(rgb))
    return message


def _time(stamp_ns: int) -> Time:
    seconds, rest_ns = divmod(stamp_ns, NS_PER_S)
    return Time(sec=seconds, nanosec=rest_ns)


def markers(placed: Detection3DArray, *, are_remembered: bool = False) -> MarkerArray:
    return MarkerArray(markers=list(_markers(placed, are_remembered)))


def _markers(placed: Detection3DArray, are_remembered: bool) -> Iterator[Marker]:
    yield Marker(header=placed.header, action=Marker.DELETEALL)
    for number, detection in enumerate(placed.detections):
        best = detection.results[0].hypothesis
        shared = {
            "header": placed.header,
            "id": number,
            "pose": detection.bbox.center,
            "lifetime": Duration(sec=0 if are_remembered else _MARKER_LIFE_S),
        }
        white = ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0)
        tint = ColorRGBA(g=0.5, b=1.0, a=0.3) if are_remembered else ColorRGBA(g=0.8, b=0.3, a=0.4)
        yield Marker(**shared, ns="boxes", type=Marker.CUBE, scale=detection.bbox.size, color=tint)
        yield Marker(
            **shared,
            ns="labels",
            type=Marker.TEXT_VIEW_FACING,
            scale=Vector3(z=_TEXT_HEIGHT_M),
            color=white,
            text=f"{best.class_id} {best.score:.2f}",
        )
