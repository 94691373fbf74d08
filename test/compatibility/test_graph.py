"""The running node, as other nodes see it over DDS."""

from contextlib import suppress

import pytest
from support.pinning import check, missing, recorded

pytest.importorskip("rclpy", reason="needs ROS")

from rcl_interfaces.srv import ListParameters
from rclpy.action import get_action_server_names_and_types_by_node
from support.nodes import running_node, wait_until

from zsoc_ros.ros.tools import player_node

pytestmark = pytest.mark.needs_ros
# Every node has these, and which ones depends on the ROS.
ROS_OWN = ("rcl_interfaces/", "rosgraph_msgs/", "type_description_interfaces/")


def describe(node):
    client, name = node.client, ("zsoc", node.namespace)

    def names(pairs):
        return {
            name.replace(f"{node.namespace}/zsoc", "~").removeprefix(f"{node.namespace}/"): kind
            for name, (kind,) in pairs
            if "/_action/" not in name and not kind.startswith(ROS_OWN)
        }

    def quality(topic):
        offers = client.get_publishers_info_by_topic(topic.replace("~", f"{node.namespace}/zsoc"))
        policies = [(each.qos_profile.reliability, each.qos_profile.durability) for each in offers]
        return [policy.name.lower() for pair in policies[:1] for policy in pair]

    published = names(client.get_publisher_names_and_types_by_node(*name))
    return {
        "publishes": {topic: [kind, *quality(topic)] for topic, kind in published.items()},
        "subscribes": names(client.get_subscriber_names_and_types_by_node(*name)),
        "services": names(client.get_service_names_and_types_by_node(*name)),
        "actions": names(get_action_server_names_and_types_by_node(client, *name)),
        "diagnostics": sorted(node.figures()),
    }


def test_topics_services_and_actions():
    with running_node(target="mug", detector="topic", target_frame="map") as node:
        node.wait_until_active()
        wait_until(lambda: "/tf" in describe(node)["subscribes"])
        # Discovery takes its time. What never comes is named below.
        with suppress(AssertionError):
            wait_until(lambda: not list(missing(recorded("node"), describe(node))), timeout_s=30)
        check("node", describe(node))


def test_the_topics_and_parameters_of_a_named_camera():
    def described():
        description = describe(node) | {"diagnostics": sorted(node.figures("camera NAME"))}
        names = node.call(ListParameters, "list_parameters", prefixes=["NAME"]).result.names
        own = {part: description[part] for part in ("publishes", "subscribes", "diagnostics")}
        return own | {"parameters": sorted(names)}

    with running_node(cameras=["NAME"], detector="topic", target_frame="map") as node:
        node.wait_until_active()
        wait_until(lambda: "NAME/image" in describe(node)["subscribes"])
        with suppress(AssertionError):
            wait_until(lambda: not list(missing(recorded("cameras"), described())), timeout_s=30)
        check("cameras", described())


def test_the_players_parameters():
    check("player_node", {name: it.default for name, it in player_node._PARAMETERS.items()})
