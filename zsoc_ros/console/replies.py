"""The memory's answers for the page and the tools: the commands' JSON, and a little more."""

import base64
import math
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import Any

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.frames import NS_PER_S
from zsoc_ros.geometry.rooms import Rooms
from zsoc_ros.memory.answers import Answer, Changes, RememberedObject
from zsoc_ros.memory.file import MemoryFile
from zsoc_ros.memory.views import is_a_date
from zsoc_ros.sources.times import moment
from zsoc_ros.support.shrinking import as_jpeg

Reply = dict[str, Any]

JPEG_URI = "data:image/jpeg;base64,"
# After so long without a view, the next one starts a new visit.
_BREAK_NS = 600 * NS_PER_S


def picture_uri(rgb: Rgb | None) -> str | None:
    return None if rgb is None else JPEG_URI + base64.b64encode(as_jpeg(rgb)).decode()


def of_object(found: RememberedObject, with_picture: bool, with_approach: bool = False) -> Reply:
    reply = (found if with_approach else replace(found, plan=lambda: None)).to_json()
    reply["last_seen"] = local_time(found.last_seen_ns)
    reply["said"] = [it._asdict() for it in found.said]
    return reply | {"scene": picture_uri(found.scene)} if with_picture else reply


def of_answer(answer: Answer, frame: str, with_pictures: bool, with_approach: bool) -> Reply:
    return {
        "frame": frame,
        "complete": answer.complete,
        "objects": [of_object(it, with_pictures, with_approach) for it in answer],
        "maybe": [of_object(it, with_pictures) for it in answer.maybe],
    }


def of_inventory(answer: Answer, frame: str, with_pictures: bool, limit: int = 0) -> Reply:
    return {
        "frame": frame,
        "complete": answer.complete,
        "total": len(answer),
        "counts": dict(Counter(it.label for it in answer).most_common()),
        "objects": [of_object(it, with_pictures) for it in answer[: limit or None]],
    }


def of_changes(
    changes: Changes, frame: str, rooms: Rooms, with_pictures: bool, limit: int = 0
) -> Reply:
    """The latest come first."""
    told = []
    for change in changes[::-1][: limit or None]:
        reply = {"kind": change.kind, "at_ns": change.at_ns, "at": local_time(change.at_ns)}
        reply["object"] = of_object(change.object, with_picture=False)
        reply["from_room"] = rooms.at(change.object.moved_from)
        if with_pictures:
            reply |= {"before": picture_uri(change.before), "after": picture_uri(change.after)}
        told.append(reply)
    return {
        "frame": frame,
        "complete": changes.complete,
        "total": len(changes),
        "changes": told,
        "not_seen_again": [of_object(it, with_picture=False) for it in changes.not_seen_again],
    }


def of_memory(file: MemoryFile, rooms: Rooms) -> Reply:
    reply = {"name": file.path.name, "memory": True, "problems": [], "rooms": of_rooms(rooms)}
    if latest := file.latest():
        yaw = math.atan2(latest.pose[1, 2], latest.pose[0, 2])
        reply |= {"robot": [*latest.position[:2].tolist(), yaw], "latest_ns": latest.stamp_ns}
    return reply | {"views_version": views_version(file)}


def views_version(file: MemoryFile) -> str:
    """It changes when a view comes or goes, or is painted over."""
    latest = file.latest()
    return f"{file.erasures}-{file.view_count()}-{latest and latest.id}"


def of_rooms(rooms: Rooms) -> Reply:
    return {name: corners.tolist() for name, corners in rooms.polygons.items()}


def latest_visit(file: MemoryFile) -> Reply | None:
    """None if the robot has never taken a break."""
    for earlier, later in reversed([*pairwise(file.viewpoints())]):
        has_restarted = later.time_ns - later.stamp_ns != earlier.time_ns - earlier.stamp_ns
        if has_restarted and not is_a_date(later.stamp_ns):
            return {
                "start_ns": later.stamp_ns,
                "since": f"@{max(later.stamp_ns - 1000, 0) / NS_PER_S}",
            }
        if later.time_ns - earlier.time_ns > _BREAK_NS:
            return {"start_ns": later.stamp_ns, "since": moment(later.stamp_ns - NS_PER_S)}
    return None


def local_time(stamp_ns: int) -> str | None:
    """None for a clock that counts from the robot's or a simulator's start."""
    return moment(stamp_ns) if is_a_date(stamp_ns) else None
