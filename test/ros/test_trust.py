"""What anyone on the robot's network can and cannot make the node do."""

from rcl_interfaces.srv import ListParameters, SetParametersAtomically
from rclpy.parameter import Parameter
from support.llm_server import fake_llm
from support.nodes import running_node

from zsoc_ros.settings import DECLARATIONS

# None of these names a file, a model or a server. Think twice before adding one that does.
LIVE = {
    *("target", "negatives", "rule", "alpha", "fixed_threshold", "guard", "min_score"),
    *("use_detector_class", "max_rate_hz", "confirm_frames"),
}


def test_the_live_settings_are_these():
    assert {name for name, declaration in DECLARATIONS.items() if declaration.live} == LIVE


def test_no_other_can_be_set_or_unset_and_the_key_stays_with_its_server(steered):
    environment = {**steered, "ZSOC_LLM_API_KEY": "sk-very-secret"}
    with (
        fake_llm("wolf, fox") as own,
        fake_llm("wolf, fox") as other,
        running_node(env=environment, llm_url=own.url) as node,
    ):
        for name in set(DECLARATIONS) - LIVE:
            assert "read-only" in node.set_parameter(name, node.get_parameter(name) or "").reason
        assert not node.set_parameter("llm_url", None).successful
        both = [Parameter("alpha", value=0.3), Parameter("llm_url", value=other.url)]
        parameters = [each.to_parameter_msg() for each in both]
        reply = node.call(
            SetParametersAtomically, "set_parameters_atomically", parameters=parameters
        )
        assert not reply.result.successful

        # Neither loading the models anew nor a label that is an address changes that.
        node.wait_until_active()
        assert all(map(node.transition, ("deactivate", "cleanup", "configure")))
        assert node.set_target(other.url).source == "llm"
        assert (len(own.requests), other.requests) == (1, [])
        assert "Bearer sk-very-secret" in own.requests[0]["headers"].values()

        names = node.call(ListParameters, "list_parameters").result.names
        shown = [*map(node.get_parameter, names), node.status(), node.targets, node.log]
        assert "very-secret" not in str(shown)
