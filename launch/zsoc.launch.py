"""Starts the zsoc node. `ros2 launch zsoc_ros zsoc.launch.py --show-args` lists the arguments."""

from launch import LaunchDescription

from zsoc_ros.ros.launching import Respawn, common_arguments, node_action
from zsoc_ros.settings import DECLARATIONS

TOPICS = {
    "image": "The camera's topic, without /compressed.",
    "depth": "The depth, without /compressedDepth, or a point cloud. Optional.",
    "camera_info": "The image's calibration. Positions need it.",
    "costmap": "An occupancy grid in target_frame. If given, approach poses need it.",
    "detections": "Another node's boxes, with detector:=topic.",
}
# All of them, since `ros2 launch` ignores in silence an argument that nothing reads.
SETTINGS = tuple(DECLARATIONS)


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *common_arguments(name="zsoc", topics=TOPICS, settings=SETTINGS),
            node_action("zsoc_node", topics=TOPICS, settings=SETTINGS, on_exit=Respawn()),
        ]
    )
