"""Reads each file of a folder with 400 MB of memory to spare, and prints what each reader said.

A file's reader is named by its stem, up to the first hyphen.
"""

import json
import resource
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil

from zsoc_ros import ZsocError
from zsoc_ros.core.labels import clean_label
from zsoc_ros.evaluation.truth.box_files import read_box_truth
from zsoc_ros.evaluation.truth.intervals import read_intervals
from zsoc_ros.models.calibration import Calibration
from zsoc_ros.sources.bags.schemas import IMAGE, Channel, Record, deserialize, standard_types
from zsoc_ros.sources.depth_messages import depth_pixels
from zsoc_ros.sources.image_messages import decode_message
from zsoc_ros.sources.pictures import read_picture
from zsoc_ros.sources.user_files import read_parameters, read_targets
from zsoc_ros.sources.videos import Video

SPARE_BYTES = 400_000_000
# Reading them all takes seconds; a reader that is quadratic would take hours.
SPARE_PROCESSOR_S = 60


def message(path):
    return SimpleNamespace(format="png", data=path.read_bytes())


READERS = {
    "picture": read_picture,
    "message": lambda path: decode_message(message(path)),
    "depth": lambda path: depth_pixels(message(path)),
    "video": Video,
    "record": lambda path: deserialize(Record(0, Channel("/i", IMAGE, "cdr"), path.read_bytes())),
    "label": lambda path: clean_label(path.read_text(encoding="utf-8")),
    "parameters": read_parameters,
    "targets": read_targets,
    "calibration": Calibration.load,
    "truth": read_box_truth,
    "intervals": read_intervals,
}

standard_types()
process = psutil.Process()
resource.setrlimit(resource.RLIMIT_AS, (process.memory_info().vms + SPARE_BYTES,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(sum(process.cpu_times())) + SPARE_PROCESSOR_S,) * 2)
said = {}
for file in Path(sys.argv[1]).iterdir():
    try:
        READERS[file.stem.partition("-")[0]](file)
        said[file.name] = "read"
    except ZsocError as error:
        said[file.name] = str(error)
    except Exception as error:
        said[file.name] = f"crashed with {type(error).__name__}"
print(json.dumps(said))
