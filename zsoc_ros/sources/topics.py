"""What the name of an image topic says, by the conventions of image_transport and image_proc."""

import re

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CLOUD = "sensor_msgs/msg/PointCloud2"
TRANSPORT_TYPES = {
    "raw": IMAGE,
    **dict.fromkeys(("compressed", "compressedDepth", "zstd"), COMPRESSED_IMAGE),
    "ffmpeg": "ffmpeg_image_transport_msgs/msg/FFMPEGPacket",
    "foxglove": "foxglove_msgs/msg/CompressedVideo",
    "theora": "theora_image_transport/msg/Packet",
}
IMAGE_TYPES = frozenset(TRANSPORT_TYPES.values())
DEPTH_TYPES = (IMAGE, COMPRESSED_IMAGE, CLOUD)


def base_topic(topic: str) -> str:
    """Take off a transport's suffix."""
    base, _, suffix = topic.rpartition("/")
    return base if base and suffix != "raw" and suffix in TRANSPORT_TYPES else topic


def info_topics(topic: str) -> list[str]:
    """Return where an image's camera_info may be, the likeliest first."""
    base = base_topic(topic)
    folder = "".join(base.rpartition("/")[:2])
    # The last is where RealSense's own recorder has it.
    in_sdk = [base.removesuffix("image/data") + "info/camera_info"] * base.endswith("image/data")
    return [f"{base}/camera_info", f"{folder}camera_info", *in_sdk]


def is_rectified(topic: str) -> bool:
    return bool(_words(topic) & {"rect", "rectified", "undistorted"})


def is_aligned(topic: str) -> bool:
    return bool(_words(topic) & {"aligned", "registered", "to"})


def is_second_of_pair(name: str) -> bool:
    """Whether a topic or a frame is that of a stereo pair's right camera."""
    return bool(_words(name) & {"right", "infra2", "cam1"})


def has_one_deep_channel(encoding: str) -> bool:
    """So it is with depth, but with infrared and thermal images too."""
    return bool(re.match(r"(16[us]|32[sf]|64f)c1|mono16|z16", encoding.lower()))


def is_depth_image(topic: str, encoding: str) -> bool:
    """Whether the two leave no doubt."""
    is_named = re.search(r"depth|(?<![a-z])(range|dispar|distance)", topic.lower())
    is_ranging = bool(is_named) and not is_infrared(topic) and has_one_deep_channel(encoding)
    return is_ranging or "compresseddepth" in encoding.lower() or encoding.lower() == "z16"


def is_infrared(topic: str) -> bool:
    sensors = r"ir\d?|infra[a-z]*|thermal|lwir|amplitude|intensity"
    # The last word that names a sensor counts, as in /depth_camera/ir and /depth_to_infra1.
    named = re.findall(rf"(?<![a-z])(?<!to_)(depth|{sensors})(?![a-z])", topic.lower())
    return bool(named) and named[-1] != "depth"


def _words(name: str) -> set[str]:
    return set(re.split(r"[/_]", name.lower()))
