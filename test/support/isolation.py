"""Keeps the tests' traffic on this machine."""

import os

from zsoc_ros.support.privacy import silence_dependencies


def isolate():
    silence_dependencies()
    for name in (
        *(name for name in os.environ if name.startswith("OPENAI_")),
        "ZSOC_LLM_API_KEY",
        "FASTRTPS_DEFAULT_PROFILES_FILE",
        "FASTDDS_DEFAULT_PROFILES_FILE",
        "CYCLONEDDS_URI",
        "ROS_DISCOVERY_SERVER",
        "ROS_STATIC_PEERS",
    ):
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    # By process id, so that two runs on one machine seldom share a domain, and a run's own
    # processes never do.
    worker = os.environ.get("PYTEST_XDIST_WORKER", "").removeprefix("gw")
    number = os.getppid() + int(worker) if worker else os.getpid()
    os.environ["ROS_DOMAIN_ID"] = str(20 + number % 80)
