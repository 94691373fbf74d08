"""A long shift for the real node: a camera at 30 Hz, and all that goes wrong around it.

    ./run python benchmarks/soak.py VIDEO --target LABEL [--minutes 30] [-p NAME:=VALUE ...]

LABEL names something in VIDEO, and -p sets a parameter of the node. Meanwhile the targets change,
goals are sent, the camera restarts, frames are broken, and an LLM comes and goes. It prints its
figures, and exits with 1 if any is past its limit in soak_record.py. Nothing leaves this machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "test"))

import cv2  # noqa: E402
import psutil  # noqa: E402
import rclpy  # noqa: E402
from soak_record import Record, SoakError  # noqa: E402
from soak_robot import Robot  # noqa: E402
from std_msgs.msg import Header  # noqa: E402
from support import isolation  # noqa: E402

from zsoc_ros import Settings, folders  # noqa: E402
from zsoc_ros.ros import messages  # noqa: E402
from zsoc_ros.ros.transport import publishing_large_images  # noqa: E402
from zsoc_ros.sources.videos import Video  # noqa: E402

# Decoded beforehand and played in a loop, so that the harness leaves the cores to the node.
MOST_FRAMES = 600
LONG_SIDE_PX = 640


def film(path: Path) -> list:
    frames = []
    for shot in islice(Video(path).shots(), MOST_FRAMES):
        rgb = shot.decode()
        scale = min(LONG_SIDE_PX / max(rgb.shape), 1)
        frames.append(messages.image(cv2.resize(rgb, None, fx=scale, fy=scale), Header()))
    return frames


def start_node(namespace: str, parameters: list[str], cache_dir: Path, log) -> subprocess.Popen:
    # The fake LLM's answers must stay out of the user's cache, whose compiled models are of use.
    compiled = folders.cache_dir(Settings()) / "openvino"
    compiled.mkdir(parents=True, exist_ok=True)
    (cache_dir / "openvino").symlink_to(compiled)
    command = [sys.executable, ROOT / "scripts/zsoc_node", "--ros-args", "-r", f"__ns:={namespace}"]
    for parameter in (f"cache_dir:={cache_dir}", "llm_timeout_s:=2", *parameters):
        command += ["-p", parameter]
    return subprocess.Popen(command, stdout=log, stderr=log)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("video", type=Path)
    parser.add_argument("--target", required=True)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("-p", dest="parameters", action="append", default=[], metavar="NAME:=VALUE")
    arguments = parser.parse_args()

    isolation.isolate()
    namespace, record = f"/soak_{os.getpid()}", Record(60 * arguments.minutes)
    with publishing_large_images():
        rclpy.init(args=[])
        client = rclpy.create_node("robot", namespace=namespace)
    robot = Robot(client, film(arguments.video), arguments.target, record)
    with (
        tempfile.TemporaryDirectory() as cache_dir,
        tempfile.NamedTemporaryFile(prefix="soak-", suffix=".log", delete=False) as log,
    ):
        print(f"The node's log is {log.name}", file=sys.stderr)
        parameters = [f"llm_url:={robot.llm_url}", *arguments.parameters]
        node = start_node(namespace, parameters, Path(cache_dir), log)
        try:
            robot.run(node, psutil.Process(node.pid))
        except SoakError as error:
            record.faults.append(str(error))
        finally:
            node.terminate()
            status = node.wait()
            rclpy.try_shutdown()
    if status:
        record.faults.append(f"the node ended with status {status}")
    if "Traceback" in Path(log.name).read_text():
        record.faults.append("the node logged a traceback")
    return 0 if record.report() else 1


if __name__ == "__main__":
    sys.exit(main())
