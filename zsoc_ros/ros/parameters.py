"""The settings as ROS parameters."""

import logging
import threading
from collections.abc import Callable, Collection, Mapping
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from zsoc_ros.core.declarations import AUTO, Declaration
from zsoc_ros.core.errors import ZsocError, describe, did_you_mean
from zsoc_ros.ros.rclpy_internals import overrides
from zsoc_ros.settings import CAMERA_SETTINGS, DECLARATIONS, Settings, changed
from zsoc_ros.sources.user_files import ROS_OWN_PARAMETERS

log = logging.getLogger(__name__)


def declare_fixed(node: Node, parameters: Mapping[str, tuple[Any, str]]) -> dict[str, Any]:
    """Declare each with its default and description, read-only, and return the values unchecked.

    Any other is refused: a warning would scroll past, while a job ran on the wrong input.
    """
    for name in _unknown(node, parameters):
        raise ZsocError(f"there is no parameter '{name}'{did_you_mean(name, parameters)}")
    return {
        name: node.declare_parameter(
            name,
            as_parameter(name, default).value,
            ParameterDescriptor(description=description, read_only=True, dynamic_typing=True),
        ).value
        for name, (default, description) in parameters.items()
    }


def _declare(
    node: Node, names: Collection[str], defaults: Settings, prefix: str = ""
) -> dict[str, Any]:
    values = {}
    for name in names:
        declaration = DECLARATIONS[name]
        descriptor = ParameterDescriptor(
            description=declaration.description,
            additional_constraints=_constraints(declaration),
            read_only=not declaration.live,
            # Settings checks types itself, and takes 1 for 1.0 and one string for a list.
            dynamic_typing=True,
        )
        default = as_parameter(name, getattr(defaults, name)).value
        values[name] = node.declare_parameter(prefix + name, default, descriptor).value
    return values


def _declare_cameras(node: Node, shared: Settings) -> dict[str, Settings]:
    cameras = {}
    for name in shared.cameras:
        try:
            cameras[name] = changed(shared, _declare(node, CAMERA_SETTINGS, shared, f"{name}."))
        except ZsocError as error:
            raise ZsocError(f"camera {name}: {error}") from error
    return cameras or {"": shared}


def _warn_of_unknown(node: Node, cameras: Collection[str]) -> None:
    known = [*DECLARATIONS, *(f"{camera}.{it}" for camera in cameras for it in CAMERA_SETTINGS)]
    for name in _unknown(node, known):
        camera, _, setting = name.partition(".")
        hint = did_you_mean(name, known)
        if setting in DECLARATIONS and camera in cameras:
            hint = f"; all cameras share {setting}"
        elif setting in DECLARATIONS:
            hint = f"; '{camera}' is not in cameras"
        log.warning("The parameter '%s' is unknown and ignored%s", name, hint)


def as_parameter(name: str, value: object) -> Parameter:
    if isinstance(value, tuple):
        return Parameter(name, Parameter.Type.STRING_ARRAY, list(value))
    return Parameter(name, value=AUTO if value is None else value)


def settings_at_start(node: Node) -> Settings:
    """Return those that cannot change, once `LiveSettings` has declared them."""
    names = (name for name, declaration in DECLARATIONS.items() if not declaration.live)
    return changed(Settings(), {name: node.get_parameter(name).value for name in names})


class LiveSettings:
    """The node's current settings. A change at run time is applied or refused, never ignored."""

    def __init__(self, node: Node, apply: Callable[[Settings, set[str]], None]) -> None:
        """`apply` takes the new settings and the names that were set, and may raise ZsocError."""
        self.current = changed(Settings(), _declare(node, DECLARATIONS, Settings()))
        self.of_cameras = _declare_cameras(node, self.current)
        """At start, by each camera's name. Without `cameras` there is one, whose name is empty."""
        _warn_of_unknown(node, self.current.cameras)
        self.lock = threading.Lock()
        """Held from applying a change until `current` shows it."""
        self._node = node
        self._apply = apply
        self._is_recording = False
        node.add_on_set_parameters_callback(self._on_set)
        # rclpy declares an empty list as an array of bytes.
        self.record(negatives=self.current.negatives)

    def record(self, **values: Any) -> None:
        """Show in the parameters what a service has already done. On the executor only."""
        self.current = changed(self.current, values)
        self._is_recording = True
        try:
            self._node.set_parameters([as_parameter(*item) for item in values.items()])
        finally:
            self._is_recording = False

    def _on_set(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {each.name: each.value for each in parameters if each.name in DECLARATIONS}
        if values and not self._is_recording:
            try:
                # ROS would take this as an order to undeclare the parameter.
                if unset := [name for name, value in values.items() if value is None]:
                    raise ZsocError(f"{unset[0]} needs a value; '' is the empty one")
                settings = changed(self.current, values)
                with self.lock:
                    self._apply(settings, set(values))
                    self.current = settings
            except Exception as error:  # rclpy would leave the caller waiting.
                log.warning("Refused a parameter: %s", describe(error))
                return SetParametersResult(successful=False, reason=describe(error))
        return SetParametersResult(successful=True)


def _unknown(node: Node, known: Collection[str]) -> list[str]:
    given = (name for name in overrides(node) if not name.startswith(ROS_OWN_PARAMETERS))
    return [name for name in given if name not in known]


def _constraints(declaration: Declaration) -> str:
    if declaration.limits:
        return "from {:g} to {:g}".format(*declaration.limits)
    return ", ".join(declaration.choices)
