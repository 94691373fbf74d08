"""Starts the zsoc node on a webcam, a video or a folder of pictures, and optionally RViz."""

import shlex

from ament_index_python.packages import get_package_share_path
from launch import LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from zsoc_ros.ros.launching import common_arguments, node_action
from zsoc_ros.settings import DECLARATIONS

TOPICS = {"image": "The topic between the player and the node."}
SETTINGS = tuple(DECLARATIONS)
OWN_ARGUMENTS = {
    "source": ("0", "A webcam's number or device, a video, a picture or a folder."),
    "loop": ("true", "false to stop everything at the end of the source."),
    "hold_s": ("3.0", "How long each picture is shown."),
    "rviz": ("false", "true to start RViz."),
}


def start_player(context: LaunchContext) -> list[Node]:
    given = context.launch_configurations
    values = {
        key: ParameterValue(given[key], value_type=str) for key in ("source", "loop", "hold_s")
    }
    nodes = [
        Node(
            package="zsoc_ros",
            executable="player_node",
            exec_name="player_node",
            prefix=shlex.quote(given["python_executable"]),
            namespace=given["namespace"],
            parameters=[values],
            remappings=[("image", given["image"])],
            output="screen",
            on_exit=Shutdown(),
        )
    ]
    if given["rviz"].lower() == "true":
        layout = get_package_share_path("zsoc_ros") / "config" / "zsoc.rviz"
        # The player's frame is in no tf tree.
        arguments = ["-d", str(layout), "-f", "camera"]
        nodes.append(Node(package="rviz2", executable="rviz2", arguments=arguments))
    return nodes


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(key, default_value=default, description=description)
                for key, (default, description) in OWN_ARGUMENTS.items()
            ),
            *common_arguments(name="zsoc", topics=TOPICS, settings=SETTINGS),
            node_action("zsoc_node", topics=TOPICS, settings=SETTINGS, on_exit=Shutdown()),
            OpaqueFunction(function=start_player),
        ]
    )
