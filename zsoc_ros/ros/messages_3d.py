"""Positions as ROS messages."""

import math
from collections.abc import Iterator

from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion, Vector3
from std_msgs.msg import ColorRGBA, Header
from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray
from visualization_msgs.msg import Marker, MarkerArray

from zsoc_ros.core.results import Result
from zsoc_ros.geometry import positions
from zsoc_ros.ros import messages

# Longer than a slow machine's frame, yet nothing is left in view once the node idles.
_MARKER_LIFE_S = 5
_TEXT_HEIGHT_M = 0.1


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
            results = messages.hypotheses(seen)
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
