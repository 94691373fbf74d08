"""`ros2 launch` runs on ROS's own Python, which has NumPy and PyYAML, and no more."""

import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
LAUNCHING = "zsoc_ros.ros.launching"
IMPORT_THEM = """
import importlib, sys

class OnlyWhatRosHas:
    def find_spec(self, name, *_):
        if name.partition(".")[0] not in (*sys.stdlib_module_names, "numpy", "yaml", "zsoc_ros"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, OnlyWhatRosHas())
for name in sys.argv[1:]:
    importlib.import_module(name)
"""


def test_what_the_launch_files_import_needs_no_more():
    files = [*ROOT.glob("launch/*.py"), ROOT / f"{LAUNCHING.replace('.', '/')}.py"]
    imports = [node for file in files for node in ast.walk(ast.parse(file.read_text()))]
    modules = {node.module for node in imports if isinstance(node, ast.ImportFrom)}
    own = {name for name in modules if name.startswith("zsoc_ros")} - {LAUNCHING}
    assert "zsoc_ros.settings" in own
    done = subprocess.run([sys.executable, "-c", IMPORT_THEM, *own], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
