"""The frame with its boxes drawn on, raw and compressed."""

import array
from collections.abc import Callable

import cv2
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.results import Result
from zsoc_ros.drawing import annotate
from zsoc_ros.ros.messages import image
from zsoc_ros.ros.outputs import create_output

_JPEG_OPTIONS = (cv2.IMWRITE_JPEG_QUALITY, 85)


class DebugImage:
    def __init__(self, node: Node) -> None:
        topic = node.resolve_topic_name("~/debug_image")
        self._raw = create_output(node, Image, topic)
        self._compressed = create_output(node, CompressedImage, f"{topic}/compressed")

    def publish(self, rgb: Rgb, header: Header, decide: Callable[[], Result]) -> None:
        """Without a subscriber, `decide` is not called and nothing is drawn."""
        wants_raw = self._raw.get_subscription_count()
        wants_compressed = self._compressed.get_subscription_count()
        if not (wants_raw or wants_compressed):
            return
        drawn = annotate(rgb, decide())
        if wants_raw:
            self._raw.publish(image(drawn, header))
        if wants_compressed:
            _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(drawn, cv2.COLOR_RGB2BGR), _JPEG_OPTIONS)
            message = CompressedImage(header=header, format="bgr8; jpeg compressed bgr8")
            message.data = array.array("B", jpeg.tobytes())
            self._compressed.publish(message)
