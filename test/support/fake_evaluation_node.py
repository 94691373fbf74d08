"""scripts/evaluation_node with the encoder of class_folders.py. It embeds once GO_FILE exists.

With FAKE_WEIGHTS, a folder, it has the networks of fakes.py instead.
"""

import os
import runpy
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

import pytest

from support.class_folders import PaintEncoder, use_encoder
from support.evaluations import use_fake_models


class WaitingEncoder(PaintEncoder):
    def embed_photos(self, photos):
        while not Path(os.environ["GO_FILE"]).exists():
            time.sleep(0.01)
        return super().embed_photos(photos)


if weights_folder := os.environ.get("FAKE_WEIGHTS"):
    use_fake_models(pytest.MonkeyPatch().setattr, Path(weights_folder))
else:
    use_encoder(WaitingEncoder())
runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "evaluation_node"))
