import os
import shutil
from contextlib import nullcontext

import pytest
from support.nodes import client_node

from zsoc_ros.ros.transport import publishing_large_images


def pytest_collection_finish():
    """Fast DDS keeps the profile of a process's first node, so no test may make that one."""
    # Each later node takes a large segment too, and Docker's default has room for only one.
    is_roomy = shutil.disk_usage("/dev/shm").free > 512 << 20
    with publishing_large_images() if is_roomy else nullcontext(), client_node("/first"):
        pass


@pytest.fixture
def steered(tmp_path):
    """The environment for a fake-model node that obeys files in tmp_path."""
    return {**os.environ, "FAKE_MODELS": str(tmp_path)}
