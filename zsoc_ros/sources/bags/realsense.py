"""The extrinsics and the depth's unit, which RealSense's own recorder keeps in its own way."""

from contextlib import suppress

from zsoc_ros.geometry.transforms import Transform
from zsoc_ros.sources.bags.reader import Bag
from zsoc_ros.sources.bags.schemas import REALSENSE_STREAM, realsense_frame

_UNMOVED = Transform((0, 0, 0), (0, 0, 0, 1))


def depth_unit_m(bag: Bag, depth_topic: str) -> float | None:
    """It is beside each image or among the sensor's options, depending on the SDK's release."""
    if not (stream := REALSENSE_STREAM.match(depth_topic)):
        return None
    unit_m = getattr(bag.first(depth_topic), "depth_unit_m", 0.0)
    for option in ("Depth_Units", "Depth Units"):
        if not unit_m and (topic := f"{stream['sensor']}/option/{option}/value") in bag.topics:
            with suppress(AttributeError, ValueError):
                unit_m = float(bag.first(topic).data)
    return float(f"{unit_m:.6g}") if 9e-7 < unit_m <= 1 else None


def extrinsics(bag: Bag, image_topic: str, depth_topic: str) -> list[tuple[str, str, Transform]]:
    """Return the parent, child and transform that tf would have had for each of two streams.

    Files since the ROS 1 format have a /tf_static of their own.
    """
    streams = [REALSENSE_STREAM.match(topic) for topic in (image_topic, depth_topic)]
    links = []
    for stream in filter(None, streams):
        for topic in bag.of_type("geometry_msgs/msg/Transform"):
            if topic.startswith(f"{stream[0]}tf/") and (given := bag.first(topic)):
                # It takes points from the device's reference to the stream.
                reference = f"ref_{topic.rpartition('/')[2]}"
                links.append((reference, realsense_frame(stream), Transform.of(given).inverse()))
    if all(streams) and not links and "/tf_static" not in bag.topics:
        bag.warn(
            "it has no extrinsics, so the depth is aligned as if both lenses were in one place"
        )
        return [("ref_0", realsense_frame(stream), _UNMOVED) for stream in filter(None, streams)]
    return links
