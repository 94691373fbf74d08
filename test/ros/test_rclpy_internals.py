"""These fail when rclpy changes what ros/rclpy_internals.py relies on."""

import threading

from builtin_interfaces.msg import Time
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.node import Node
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from support.nodes import client_node, wait_until

from zsoc_ros.ros.rclpy_internals import ClockSampler, Transitions, overrides


def test_parameters_that_were_never_declared_can_be_seen():
    with client_node("/overridden") as client:
        arguments = ["--ros-args", "-p", "misspelt:=7"]
        node = Node("node", context=client.context, cli_args=arguments)
        assert overrides(node)["misspelt"].value == 7
        node.destroy_node()


def test_a_transition_leaves_the_executor_free_and_an_impossible_one_is_answered():
    loading, loaded = threading.Event(), threading.Event()

    class SlowNode(LifecycleNode):
        def on_configure(self, state):
            loading.set()
            loaded.wait(60)
            return TransitionCallbackReturn.SUCCESS

    def reply(future):
        wait_until(future.done, "the reply", timeout_s=30)
        return future.result()

    with client_node("/slow") as client:
        node = SlowNode("node", namespace="/slow", context=client.context)
        Transitions(node)
        client.executor.add_node(node)
        change = client.create_client(ChangeState, "node/change_state")
        state = client.create_client(GetState, "node/get_state")
        wait_until(lambda: change.service_is_ready() and state.service_is_ready())
        configure = ChangeState.Request(transition=Transition(id=Transition.TRANSITION_CONFIGURE))

        configuring = change.call_async(configure)
        wait_until(loading.is_set)
        assert reply(state.call_async(GetState.Request())).current_state.label == "configuring"
        loaded.set()
        assert reply(configuring).success
        assert not reply(change.call_async(configure)).success


def test_the_clock_is_read_once_for_each_sample_however_fast_it_comes():
    def publish(seconds):
        simulator.publish(Clock(clock=Time(sec=seconds)))
        return node.get_clock().now().seconds_nanoseconds()[0]

    with client_node("/sampled") as node:
        # On the executor, as in the node.
        def run(work):
            wait_until(node.executor.create_task(work).done)

        node.set_parameters([Parameter("use_sim_time", value=True)])
        sampler, simulator = ClockSampler(node), node.create_publisher(Clock, "/clock", 1)
        run(sampler.sample)
        wait_until(lambda: publish(1) == 1)
        heard = []
        node.create_subscription(Clock, "/clock", heard.append, 1)
        wait_until(lambda: publish(2) and len(heard) > 10)
        assert publish(2) == 1
        run(sampler.sample)
        wait_until(lambda: publish(2) == 2)
