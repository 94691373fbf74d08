"""The image topic, and why it is silent when it is."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from zsoc_ros.ros.inputs import Input

_IMAGE_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}
_MOST_LISTED = 12


class Camera(Input):
    def __init__(
        self, node: Node, transport: str, callback: Callable[[Any], None], *, depth: int
    ) -> None:
        # The suffix goes on after remapping, so that one rule moves both transports.
        self._base = node.resolve_topic_name("image")
        if transport == "compressed":
            super().__init__(
                node, CompressedImage, f"{self._base}/compressed", callback, depth=depth
            )
        else:
            super().__init__(node, Image, self._base, callback, depth=depth)

    def why_silent(self) -> str:
        cause = f"no images: {super().why_silent()}"
        if self._refusal or self._publishers():
            return cause
        existing = self.image_topics()
        if f"{self._base}/compressed" in existing:
            cause += "; only a compressed topic exists, so set image_transport to compressed"
        elif self._base.endswith("/compressed") and self._base in existing:
            cause += "; remap image without /compressed, and set image_transport to compressed"
        elif self._base in existing and self.kind is CompressedImage:
            cause += "; only a raw topic exists, so set image_transport to raw"
        else:
            cause += "; start the camera, or remap image"
        return f"{cause} (image topics: {', '.join(existing[:_MOST_LISTED]) or 'none'})"

    def image_topics(self) -> list[str]:
        own_prefix = f"{self._node.get_fully_qualified_name()}/"
        return sorted(
            name
            for name, types in self._node.get_topic_names_and_types()
            if _IMAGE_TYPES.intersection(types)
            and not name.startswith(own_prefix)
            and self._node.get_publishers_info_by_topic(name)
        )
