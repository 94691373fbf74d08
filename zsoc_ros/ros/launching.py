"""What the launch files share. `ros2 launch` imports this outside the virtual environment."""

import shlex
import sys
import time
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from launch.actions import DeclareLaunchArgument, ExecuteProcess, LogInfo, OpaqueFunction
from launch.launch_context import LaunchContext
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.ros.process import RestartPolicy
from zsoc_ros.settings import DECLARATIONS
from zsoc_ros.support.interpreter import python_of_run


def common_arguments(
    *, name: str, topics: Mapping[str, str], settings: Collection[str]
) -> list[DeclareLaunchArgument]:
    """Declare what `node_action` reads. A setting that is left empty does not override the file."""
    arguments = {
        **{topic: (topic, description) for topic, description in topics.items()},
        "params_file": ("", "A parameter file, such as a copy of config/zsoc.yaml."),
        **{setting: ("", DECLARATIONS[setting].description) for setting in settings},
        "namespace": ("", "The node's namespace."),
        "name": (name, "The node's name."),
        "use_sim_time": ("", "true to follow /clock."),
        "python_executable": (str(python_of_run() or sys.executable), "The Python that has torch."),
    }
    return [
        DeclareLaunchArgument(key, default_value=default, description=description)
        for key, (default, description) in arguments.items()
    ]


def node_action(
    executable: str, *, topics: Collection[str], settings: Collection[str], **options: Any
) -> OpaqueFunction:
    """Start `executable`. `settings` are the arguments to pass on as parameters, as text.

    One of several cameras takes its own as NAME.SETTING, and its topics as NAME/TOPIC.
    """

    def start(context: LaunchContext) -> list[Node]:
        given = context.launch_configurations
        parameters: list[Any] = []
        if given["params_file"]:
            path = Path(given["params_file"]).expanduser()
            # launch_ros would only warn, and start with the defaults.
            if not path.is_file():
                raise ZsocError(f"params_file {path} does not exist")
            parameters.append(path)
        # As text, so that a target called 'no' or '7' is not read as YAML.
        names = [*settings, *(key for key in given if key.partition(".")[2] in settings)]
        values = {key: ParameterValue(given[key], value_type=str) for key in names if given[key]}
        inputs = [key for key in given if key.rpartition("/")[2] in topics]
        if given["use_sim_time"]:
            values["use_sim_time"] = given["use_sim_time"].lower() == "true"
        node = Node(
            package="zsoc_ros",
            executable=executable,
            # Its lines in the log would otherwise be named after the prefix.
            exec_name=executable,
            prefix=shlex.quote(given["python_executable"]),
            name=given["name"],
            namespace=given["namespace"],
            parameters=[*parameters, values] if values else parameters,
            remappings=[
                (topic, given[topic]) for topic in inputs if given[topic] not in ("", topic)
            ],
            output="screen",
            **options,
        )
        return [node]

    return OpaqueFunction(function=start)


class Respawn:
    """An `on_exit` for one process. launch's own `respawn` would loop on a bad parameter."""

    def __init__(self) -> None:
        self._restarts = RestartPolicy()
        self._started_s = time.monotonic()

    def __call__(self, event: Any, context: LaunchContext) -> list[Any]:
        if context.is_shutdown:
            return []
        lived_s, self._started_s = time.monotonic() - self._started_s, time.monotonic()
        if refusal := self._restarts.refusal(event.returncode, lived_s):
            return [LogInfo(msg=f"zsoc_node is not started again: {refusal}")]
        # The very command, since the scope of a launch file that includes ours is gone by now.
        again = ExecuteProcess(
            cmd=event.cmd,
            cwd=event.cwd,
            env=event.env,
            prefix="",
            name="zsoc_node",
            output="screen",
            on_exit=self,
        )
        return [LogInfo(msg="Starting zsoc_node again"), again]
