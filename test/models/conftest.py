from dataclasses import replace

import pytest
from support.tiny_clip import save_tiny

from zsoc_ros.models.encoders.encoder import load_encoder


@pytest.fixture
def tiny(tmp_path):
    return save_tiny(tmp_path)


@pytest.fixture(scope="package")
def reference_encoder(real_settings):
    return load_encoder(replace(real_settings, runtime="torch"))
