"""The lifecycle state, kept so that a node that is started again after a crash comes back in it.

A lifecycle manager without a bond never learns of the crash, and sends no transition again.
"""

import logging
import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from rclpy.node import Node

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.ros.loader import own_file
from zsoc_ros.settings import Settings
from zsoc_ros.support.files import read_json, write_json

UNCONFIGURED, INACTIVE, ACTIVE = "unconfigured", "inactive", "active"

_FORMAT_VERSION = 1
_TOUCH_S = 10.0
# A supervisor starts it again within this time, and a start that comes later is a person's.
_RESPAWN_S = 120.0

log = logging.getLogger(__name__)


class StateFile:
    """A clean stop removes it. It counts only for the same supervisor, and only for a while."""

    def __init__(self, node: Node, settings: Settings) -> None:
        self._path, self._supervisor = own_file(node, settings, "lifecycle"), _supervisor()
        self._lock, self._is_closed = threading.Lock(), False
        self._touched_s = 0.0
        # A hang may stop every thread, until the watchdog ends the process.
        self.resumed = self._read(_RESPAWN_S + settings.watchdog_s)
        """The state in which the last process crashed, if this one takes its place."""
        if self.resumed:
            log.info("Started again after a crash, so going back to the state '%s'", self.resumed)
        else:
            self._remove()

    def note(self, state: str) -> None:
        content = {"state": state, "supervisor": self._supervisor}
        with self._lock:
            try:
                if not self._is_closed:
                    write_json(self._path, content, format_version=_FORMAT_VERSION)
            except ZsocError as error:
                log.warning("After a crash the node would not come back %s: %s", state, error)
                self._remove()

    def keep_fresh(self) -> None:
        """Call it often."""
        if time.monotonic() > self._touched_s + _TOUCH_S:
            self._touched_s = time.monotonic()
            with suppress(OSError):
                os.utime(self._path)

    def close(self, *, is_clean: bool) -> None:
        """The first call decides."""
        with self._lock:
            if is_clean and not self._is_closed:
                self._remove()
            self._is_closed = True

    def _read(self, oldest_s: float) -> str:
        with suppress(OSError, ZsocError):
            kept = read_json(self._path, newest_version=_FORMAT_VERSION)
            is_fresh = time.time() - self._path.stat().st_mtime < oldest_s
            is_known = kept.get("state") in (UNCONFIGURED, INACTIVE, ACTIVE)
            if is_fresh and is_known and kept.get("supervisor") == self._supervisor:
                return str(kept["state"])
        return ""

    def _remove(self) -> None:
        with suppress(OSError):
            self._path.unlink()


def _supervisor() -> str:
    """Name the process that started this one, such as `ros2 launch` or systemd, and the boot."""
    boot, parent = "", os.getppid()
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        # It ends with its node, so it is its own parent that starts both again.
        if b"ros2\0run\0" in Path(f"/proc/{parent}/cmdline").read_bytes():
            parent = int(Path(f"/proc/{parent}/stat").read_text().rpartition(")")[2].split()[1])
    return f"{boot} {parent}"
