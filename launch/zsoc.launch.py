"""Starts the zsoc node. `ros2 launch zsoc_ros zsoc.launch.py --show-args` lists the arguments."""

from zsoc_ros.ros.launching import common_arguments, node_action

from launch import LaunchDescription

TOPICS = {"image": "The camera's topic, without /compressed."}
SETTINGS = ("target", "model", "detector", "device", "image_transport", "autostart")


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *common_arguments(name="zsoc", topics=TOPICS, settings=SETTINGS),
            node_action("zsoc_node", topics=TOPICS, settings=SETTINGS),
        ]
    )
