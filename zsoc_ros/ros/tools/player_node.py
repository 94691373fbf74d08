"""Publishes a webcam, a video or a folder of pictures as if it were a robot's camera."""

import logging
import threading
import time
from collections.abc import Iterator

from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from zsoc_ros.core.declarations import Declaration
from zsoc_ros.core.errors import describe
from zsoc_ros.ros import messages
from zsoc_ros.ros.outputs import create_output
from zsoc_ros.ros.parameters import declare_fixed
from zsoc_ros.ros.process import Finish, forward_log
from zsoc_ros.ros.transport import publishing_large_images
from zsoc_ros.sources.playback import Showing, play
from zsoc_ros.support.heap import reuse_frame_memory

_POLL_S = 0.1
_PARAMETERS = {
    name: Declaration(name, type(default), default, description, limits, live=False, node_only=True)
    for name, default, limits, description in (
        ("source", "0", None, "A webcam's number or device, a video, a picture or a folder."),
        ("loop", True, None, "Start again at the end. False: exit there."),
        ("hold_s", 3.0, (0.01, 3600), "How long each picture is shown."),
        ("frame_id", "camera", None, "The images' frame."),
    )
}

log = logging.getLogger(__name__)


class PlayerNode(Node):
    def __init__(self, finish: Finish) -> None:
        with publishing_large_images():
            super().__init__("zsoc_player")
        forward_log(self)
        wanted = _PARAMETERS.values()
        values = declare_fixed(self, {it.name: (it.default, it.description) for it in wanted})
        # ROS reads `source:=0` as a number.
        source, loop, hold_s, self._frame_id = (
            it.check(str(values[it.name]) if it.type is str else values[it.name]) for it in wanted
        )
        showings = play(source, hold_s=hold_s, loop=loop)
        self._publisher = create_output(self, Image, "image")
        log.info("Playing %s on %s, once that has a subscriber", source, self._publisher.topic_name)
        threading.Thread(target=self._run, args=(showings, finish), daemon=True).start()

    def _run(self, showings: Iterator[Showing], finish: Finish) -> None:
        try:
            self._publish(showings)
            finish(0)
        except Exception as error:
            # Publishing fails too once a signal has ended the node.
            if self.context.ok() and self._publisher in self.publishers:
                log.error("%s", describe(error))
            finish(2)

    def _publish(self, showings: Iterator[Showing]) -> None:
        # Else the start would be played while the models are still loading.
        while not self._publisher.get_subscription_count():
            time.sleep(_POLL_S)
        reuse_frame_memory()
        due_s = time.monotonic()
        for rgb, duration_s in showings:
            header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._frame_id)
            self._publisher.publish(messages.image(rgb, header))
            due_s = max(due_s + duration_s, time.monotonic())
            time.sleep(max(due_s - time.monotonic(), 0))
