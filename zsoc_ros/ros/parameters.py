"""The settings as ROS parameters."""

import logging
from collections.abc import Callable, Collection, Mapping
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.settings import AUTO, DECLARATIONS, Declaration, Settings, changed
from zsoc_ros.user_files import ROS_OWN_PARAMETERS

log = logging.getLogger(__name__)


def overrides(node: Node) -> Mapping[str, Parameter]:
    """Return the parameters that the node was started with, declared or not."""
    # rclpy has no public way to see them short of declaring them all, misspelt ones too.
    return dict(node._parameter_overrides)


def declare_settings(node: Node, *, live: bool, others: Collection[str] = ()) -> Settings:
    """Declare every setting, and warn of given parameters that are neither these nor `others`."""
    values = {}
    for name, declaration in DECLARATIONS.items():
        descriptor = ParameterDescriptor(
            description=declaration.description,
            additional_constraints=_constraints(declaration),
            read_only=not (live and declaration.live),
            # Settings checks types itself, and takes 1 for 1.0 and one string for a list.
            dynamic_typing=True,
        )
        default = as_parameter(name, declaration.default).value
        values[name] = node.declare_parameter(name, default, descriptor).value
    known = [*DECLARATIONS, *others]
    for name in overrides(node):
        if name not in known and not name.startswith(ROS_OWN_PARAMETERS):
            log.warning(
                "The parameter '%s' is unknown and ignored%s", name, did_you_mean(name, known)
            )
    return changed(Settings(), values)


def as_parameter(name: str, value: object) -> Parameter:
    if isinstance(value, tuple):
        return Parameter(name, Parameter.Type.STRING_ARRAY, list(value))
    return Parameter(name, value=AUTO if value is None else value)


class LiveSettings:
    """The node's current settings. A change at run time is applied or refused, never ignored."""

    def __init__(self, node: Node, apply: Callable[[Settings, set[str]], None]) -> None:
        """`apply` takes the new settings and the names that were set, and may raise ZsocError."""
        self.current = declare_settings(node, live=True)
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
                self._apply(settings, set(values))
            except ZsocError as error:
                log.warning("Refused a parameter: %s", error)
                return SetParametersResult(successful=False, reason=str(error))
            self.current = settings
        return SetParametersResult(successful=True)


def _constraints(declaration: Declaration) -> str:
    if declaration.limits:
        return "from {:g} to {:g}".format(*declaration.limits)
    return ", ".join(declaration.choices)
