"""ROS refuses to start when it cannot write its log, as under a read-only home."""

import os
import sys
import tempfile
from pathlib import Path

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.files import check_writable


def ensure_log_folder() -> None:
    """Send the log to a temporary folder if need be. Call this before `rclpy.init`."""
    usual = os.environ.get("ROS_LOG_DIR") or Path(os.environ.get("ROS_HOME") or "~/.ros", "log")
    try:
        check_writable(Path(usual).expanduser())
    except (ZsocError, RuntimeError) as error:  # The latter when the user has no home at all.
        os.environ["ROS_LOG_DIR"] = tempfile.mkdtemp(prefix="zsoc_ros-log-")
        print(f"ROS logs to {os.environ['ROS_LOG_DIR']}: {error}", file=sys.stderr)
