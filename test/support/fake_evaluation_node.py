"""scripts/evaluation_node with the encoder of class_folders.py. It embeds once GO_FILE exists."""

import os
import runpy
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.class_folders import PaintEncoder, use_encoder


class WaitingEncoder(PaintEncoder):
    def embed_photos(self, photos):
        while not Path(os.environ["GO_FILE"]).exists():
            time.sleep(0.01)
        return super().embed_photos(photos)


use_encoder(WaitingEncoder())
runpy.run_path(str(Path(__file__).parents[2] / "scripts" / "evaluation_node"))
