"""Find any object by its name.

Only what `__all__` lists is public. Importing this package loads neither torch nor ROS.
"""

import importlib
import pkgutil
from typing import TYPE_CHECKING

from zsoc_ros.support.privacy import silence_dependencies

# The generated zsoc_ros.msg, .srv and .action may lie in another folder of the same name.
__path__ = pkgutil.extend_path(__path__, __name__)
__version__ = "0.1.0"
__all__ = ["Finder", "Result", "Settings", "ZsocError"]

silence_dependencies()

if TYPE_CHECKING:
    from zsoc_ros.core.errors import ZsocError
    from zsoc_ros.core.results import Result
    from zsoc_ros.perception.finder import Finder
    from zsoc_ros.settings import Settings

_HOMES = {
    "Finder": "perception.finder",
    "Result": "core.results",
    "Settings": "settings",
    "ZsocError": "core.errors",
}


def __getattr__(name: str) -> object:
    # Lazy, so that a machine with ROS alone can import the interfaces.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
