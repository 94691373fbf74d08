"""Finds the Python that has torch. ROS's own Python imports this, so it needs no library."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path


def python_of_run() -> Path | None:
    """Return the Python that ./run set up for this ROS, beside the installed package's sources."""
    for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep):
        note = Path(prefix, "share/zsoc_ros/source_dir.txt")
        if note.is_file():
            home = Path(note.read_text(), ".run", os.environ.get("ROS_DISTRO") or "wheels")
            python = home / "venv/bin/python"
            return python if (home / "install_packages.done").exists() else None
    return None


def enter_environment() -> None:
    """Start this script anew with that Python, unless the present one has the packages."""
    python = None if find_spec("open_clip") else python_of_run()
    if python and Path(sys.prefix).resolve() != python.parents[1].resolve():
        os.execv(python, [str(python), *sys.argv])
