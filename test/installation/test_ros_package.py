"""The package as it is installed. `colcon test` runs this file alone, with ROS's own Python."""

import importlib
import os
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest
import rclpy
import yaml
from ament_index_python.packages import get_package_prefix, get_package_share_path
from rcl_interfaces.srv import GetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import parameter_value_to_python
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.signals import SignalHandlerOptions

from zsoc_ros.support.interpreter import python_of_run

SOURCES = Path(__file__).resolve().parents[2]
SHARE = get_package_share_path("zsoc_ros")
PROGRAMS = Path(get_package_prefix("zsoc_ros"), "lib", "zsoc_ros")
PARTS = {"msg": (), "srv": ("Request", "Response"), "action": ("Goal", "Result", "Feedback")}
PATIENCE_S = 120
RESEND_S = 10

pytestmark = pytest.mark.needs_ros
needs_libraries = pytest.mark.skipif(
    not (find_spec("open_clip") or python_of_run()), reason="needs ./run to have set Python up"
)


def named(paths):
    return pytest.mark.parametrize("path", sorted(paths), ids=lambda path: path.name)


@named(path for kind in PARTS for path in SOURCES.glob(f"{kind}/*.{kind}"))
def test_an_interface_goes_over_the_wire(path):
    interface = getattr(importlib.import_module(f"zsoc_ros.{path.parent.name}"), path.stem)
    for kind in [getattr(interface, part) for part in PARTS[path.parent.name]] or [interface]:
        assert deserialize_message(serialize_message(kind()), kind) == kind()


@named(SOURCES.glob("launch/*.py"))
def test_a_launch_file_loads_without_torch(path):
    sources = pytest.importorskip("launch.launch_description_sources", reason="needs ROS's launch")
    description = sources.get_launch_description_from_python_launch_file(
        str(SHARE / "launch" / path.name)
    )
    assert "python_executable" in [each.name for each in description.get_launch_arguments()]


def test_every_script_is_a_program():
    scripts = [path.name for path in (SOURCES / "scripts").iterdir() if path.is_file()]
    assert "zsoc_node" in scripts
    assert [name for name in scripts if not os.access(PROGRAMS / name, os.X_OK)] == []


@needs_libraries
def test_the_command_finds_its_libraries():
    command = [sys.executable, PROGRAMS / "zsoc", "find", "--help"]
    assert "--target" in subprocess.check_output(command, text=True)


@needs_libraries
def test_the_node_starts_with_an_installed_parameter_file(tmp_path):
    file, namespace = SHARE / "config" / "realsense.yaml", f"/installed_{os.getpid()}"
    written = yaml.safe_load(file.read_text())["/**"]["ros__parameters"]
    arguments = ["--params-file", file, "-p", "autostart:=false", "-r", f"__ns:={namespace}"]
    command = [sys.executable, PROGRAMS / "zsoc_node", "--ros-args", *arguments]
    with subprocess.Popen(command, cwd=tmp_path) as node:
        try:
            assert parameters_of(f"{namespace}/zsoc", list(written)) == written
        finally:
            node.send_signal(signal.SIGINT)
    assert node.returncode == 0


def parameters_of(node_name, names):
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("test", context=context)
    try:
        client = node.create_client(GetParameters, f"{node_name}/get_parameters")
        assert client.wait_for_service(PATIENCE_S)
        executor = SingleThreadedExecutor(context=context)
        # Fast DDS drops the reply to a client that the node has not quite discovered yet.
        for _ in range(PATIENCE_S // RESEND_S):
            reply = client.call_async(GetParameters.Request(names=names))
            rclpy.spin_until_future_complete(node, reply, executor, timeout_sec=RESEND_S)
            if reply.done():
                break
        assert reply.done(), f"{node_name} did not answer"
        return dict(zip(names, map(parameter_value_to_python, reply.result().values), strict=True))
    finally:
        node.destroy_node()
        context.try_shutdown()


def test_the_maintainers_are_a_group():
    maintainer = ElementTree.parse(SHARE / "package.xml").findtext("maintainer")
    assert maintainer == "The zsoc_ros contributors"
