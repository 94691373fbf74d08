import os

import pytest


@pytest.fixture
def steered(tmp_path):
    """The environment for a fake-model node that obeys files in tmp_path."""
    return {**os.environ, "FAKE_MODELS": str(tmp_path)}
