"""An apt-installed ROS registers pytest plugins whose hooks a current pytest refuses."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
PLUGINS = {
    "launch_testing": "def pytest_pycollect_makemodule(path, parent): ...",
    "launch_ros": "def pytest_launch_collect_makemodule(path, parent, entrypoint): ...",
}


def test_the_tests_are_collected_beside_the_plugins_of_ros(tmp_path):
    for name, hook in PLUGINS.items():
        (tmp_path / f"{name}_plugin.py").write_text(hook)
        (about := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (about / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
        (about / "entry_points.txt").write_text(f"[pytest11]\n{name} = {name}_plugin\n")
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path])}
    environment.pop("PYTEST_DISABLE_PLUGIN_AUTOLOAD", None)

    def collect(*flags):
        command = [sys.executable, "-m", "pytest", "--collect-only", __file__, *flags]
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    assert "PluginValidationError" in collect("-o", "addopts=").stderr
    assert collect().returncode == 0
