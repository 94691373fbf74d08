"""Starts a real node and drives it as a robot would, for the demo."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
import yaml
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from zsoc_ros.core.arrays import Rgb
from zsoc_ros.core.errors import ZsocError
from zsoc_ros.core.results import Decision, Result, SeenObject
from zsoc_ros.msg import DecisionArray
from zsoc_ros.ros import messages
from zsoc_ros.ros.transport import publishing_large_images
from zsoc_ros.settings import DECLARATIONS, Settings
from zsoc_ros.sources.result_messages import box_of
from zsoc_ros.srv import SetTarget

_START_NODE = "from zsoc_ros.ros.process import run_node; run_node('zsoc_ros.ros.node:ZsocNode')"
_START_TIMEOUT_S = 60
# A first request waits for the download of the models.
_REQUEST_TIMEOUT_S = 3600
_FRAME_TIMEOUT_S = 180


@contextmanager
def running_node(settings: Settings) -> Iterator["DemoClient"]:
    # The demo's pictures must not wander onto a robot's network.
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    namespace = f"/zsoc_demo_{os.getpid()}"
    parameters = {
        name: list(value) if isinstance(value, tuple) else value
        for name, value in vars(settings).items()
        if value != DECLARATIONS[name].default and not DECLARATIONS[name].node_only
    }
    # Still pictures, each shown once: no box may be left pending, or follow one of the last.
    parameters |= {"autostart": True, "track": False}
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "demo.yaml"
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
        arguments = ["--ros-args", "-r", f"__ns:={namespace}", "--params-file", str(file)]
        with publishing_large_images():
            rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
            node = rclpy.create_node("demo", namespace=namespace)
        with subprocess.Popen([sys.executable, "-c", _START_NODE, *arguments]) as process:
            try:
                yield DemoClient(node, process)
            finally:
                process.terminate()
                rclpy.try_shutdown()


class DemoClient:
    def __init__(self, node: Any, process: "subprocess.Popen[bytes]") -> None:
        self._node = node
        self._process = process
        self._service = node.create_client(SetTarget, "zsoc/set_target")
        self._camera = node.create_publisher(Image, "image", 1)
        self._results: list[DecisionArray] = []
        node.create_subscription(DecisionArray, "zsoc/decisions", self._results.append, 5)

    def set_target(self, label: str) -> list[str]:
        """Return the negatives that the node chose."""
        self._wait(self._service.service_is_ready, _START_TIMEOUT_S, "the node's services")
        reply = self._service.call_async(SetTarget.Request(label=label))
        self._wait(reply.done, _REQUEST_TIMEOUT_S, "set_target")
        if not reply.result().success:
            raise ZsocError(reply.result().message)
        return list(reply.result().negatives)

    def show(self, rgb: Rgb) -> Result:
        """Publish a picture, and return what the node decided about it."""
        height, width = rgb.shape[:2]
        self._wait(self._camera.get_subscription_count, _START_TIMEOUT_S, "the node to subscribe")
        self._results.clear()
        self._camera.publish(messages.image(rgb, Header()))
        self._wait(lambda: self._results, _FRAME_TIMEOUT_S, "a result")
        (message,) = self._results
        return Result(width, height, None, message.revision, tuple(map(_seen, message.decisions)))

    def _wait(self, is_ready: Callable[[], object], timeout_s: float, what: str) -> None:
        deadline_s = time.monotonic() + timeout_s
        while not is_ready():
            if self._process.poll() is not None or time.monotonic() > deadline_s:
                raise ZsocError(f"gave up waiting for {what}; the node's log above says why")
            rclpy.spin_once(self._node, timeout_sec=0.1)


def _seen(message: Any) -> SeenObject:
    decision = Decision(**{name: getattr(message, name) for name in Decision.__dataclass_fields__})
    return SeenObject(box_of(message.bbox), (decision,), message.detector_class, message.localized)
