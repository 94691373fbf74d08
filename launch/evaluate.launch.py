"""Runs the benchmark on `datasets`, or scores `sources` against `truth`. Try --show-args."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument

from zsoc_ros.core.errors import ZsocError
from zsoc_ros.ros.launching import common_arguments, node_action
from zsoc_ros.ros.tools.evaluation_jobs import DESCRIPTIONS
from zsoc_ros.settings import DECLARATIONS

SETTINGS = tuple(name for name in DECLARATIONS if name not in DESCRIPTIONS)


def _fail_with_the_node(event, _context) -> None:
    # Left alone, `ros2 launch` exits with 0 whatever its processes did.
    if event.returncode:
        raise ZsocError(f"the evaluation ended with status {event.returncode}")


def generate_launch_description() -> LaunchDescription:
    return LaunchDescription(
        [
            *(
                DeclareLaunchArgument(name, default_value="", description=description)
                for name, description in DESCRIPTIONS.items()
            ),
            *common_arguments(name="zsoc_evaluation", topics={}, settings=SETTINGS),
            node_action(
                "evaluation_node",
                topics=(),
                settings=(*DESCRIPTIONS, *SETTINGS),
                on_exit=_fail_with_the_node,
            ),
        ]
    )
