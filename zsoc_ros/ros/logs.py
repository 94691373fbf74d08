"""Sends the library's log to the node's, and so to /rosout."""

import logging

from rclpy.node import Node


class _RosHandler(logging.Handler):
    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy refuses two severities from one line of code.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


def forward_log(node: Node) -> None:
    logger = logging.getLogger("zsoc_ros")
    logger.handlers, logger.propagate = [_RosHandler(node)], False
    logger.setLevel(logging.INFO)
