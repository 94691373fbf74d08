"""A long shift for the real node: a moving camera, and all that goes wrong around it.

    ./run python benchmarks/soak.py RECORDING --target LABEL [--target LABEL ...] [--minutes 30]
        [--depth-topic TOPIC --info-topic TOPIC [--memory]] [--rate-hz 30] [-p NAME:=VALUE ...]

RECORDING is a video or a bag, and each LABEL names something in it; give some that the detector
does not know. A bag with depth needs tf from `map`. -p sets a parameter of the node.

Meanwhile the targets change, goals and bursts of requests are sent, the memory is asked and erased,
the camera restarts, frames are broken, depth and tf drop out, the node is deactivated, and an LLM
comes and goes. It prints its figures, and exits with 1 if any is past its limit in soak_record.py.
Nothing leaves this machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "test"))

import rclpy  # noqa: E402
from soak_camera import MAP, play, read_film  # noqa: E402
from soak_record import Record, SoakError, expected_events  # noqa: E402
from soak_robot import Robot  # noqa: E402
from support import isolation  # noqa: E402

from zsoc_ros import Settings  # noqa: E402
from zsoc_ros.ros.transport import publishing_large_images  # noqa: E402
from zsoc_ros.sources.bags.rgbd import DepthTopics  # noqa: E402
from zsoc_ros.support import folders  # noqa: E402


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
    parser.add_argument("recording", type=Path)
    parser.add_argument("--target", dest="labels", action="append", required=True)
    parser.add_argument("--depth-topic")
    parser.add_argument("--info-topic")
    parser.add_argument("--memory", action="store_true")
    parser.add_argument("--rate-hz", type=float, default=30)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("-p", dest="parameters", action="append", default=[], metavar="NAME:=VALUE")
    arguments = parser.parse_args()
    has_depth = bool(arguments.depth_topic)
    if has_depth != bool(arguments.info_topic) or (arguments.memory and not has_depth):
        parser.error("--depth-topic and --info-topic go together, and --memory needs them")
    topics = DepthTopics(arguments.depth_topic, arguments.info_topic) if has_depth else None
    film = read_film(arguments.recording, topics)
    events = expected_events(arguments.labels, has_depth=has_depth, has_memory=arguments.memory)

    isolation.isolate()
    namespace, record = f"/soak_{os.getpid()}", Record(60 * arguments.minutes, events)
    with publishing_large_images():
        rclpy.init(args=[])
        client = rclpy.create_node("robot", namespace=namespace)
    robot = Robot(client, arguments.labels, record)
    with (
        tempfile.TemporaryDirectory() as cache_dir,
        tempfile.NamedTemporaryFile(prefix="soak-", suffix=".log", delete=False) as log,
    ):
        print(f"The node's log is {log.name}", file=sys.stderr)
        parameters = [f"llm_url:={robot.llm_url}"]
        parameters += [f"target_frame:={MAP}"] if has_depth else []
        parameters += [f"memory_file:={cache_dir}/memory.db"] if arguments.memory else []
        parameters += arguments.parameters
        camera = play(client, film, arguments.rate_hz, record.counts)
        node = start_node(namespace, parameters, Path(cache_dir), log)
        try:
            robot.run(camera, node, has_memory=arguments.memory)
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
