"""What it takes to move large images between processes whole."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from zsoc_ros.support.files import DATA_DIR

PROFILE = DATA_DIR / "large_images.xml"
_OLD_VARIABLE, _NEW_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"
_OWN_VARIABLES = (_OLD_VARIABLE, _NEW_VARIABLE, "FASTDDS_BUILTIN_TRANSPORTS")
_OWN_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
# The profile's segment, and room for other processes' small ones. Docker gives 64 MiB in all.
_SHARED_BYTES = 48 << 20


def profile_variable() -> str:
    """Kilted deprecates the old name, and Jazzy does not read the new one."""
    # ROS names its releases in alphabetical order, and the wheels, which are Jazzy, set none.
    return _NEW_VARIABLE if os.environ.get("ROS_DISTRO", "") >= "kilted" else _OLD_VARIABLE


def loss_advice() -> str:
    return (
        f"start its publisher with {profile_variable()}={PROFILE} (Fast DDS, on this machine), "
        "or publish reliably, or compressed"
    )


@contextlib.contextmanager
def publishing_large_images() -> Iterator[None]:
    """Give the profile to a first node that is made in the block, unless the user has their own.

    It is the publisher's segment that overflows, so a subscriber gains nothing by it.
    """
    is_set_up = any(map(os.environ.get, _OWN_VARIABLES)) or any(
        Path(name).exists() for name in _OWN_FILES
    )
    if is_set_up or _free_shared_bytes() < _SHARED_BYTES:
        yield
        return
    os.environ[profile_variable()] = str(PROFILE)
    try:
        yield
    finally:
        del os.environ[profile_variable()]


def _free_shared_bytes() -> int:
    try:
        return shutil.disk_usage("/dev/shm").free
    except OSError:
        return 0
