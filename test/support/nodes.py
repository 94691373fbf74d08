"""Runs the real node as a process, and talks to it over DDS."""

import array
import itertools
import signal
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rclpy
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter, parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray
from zsoc_ros.msg import DecisionArray, TargetArray
from zsoc_ros.srv import SetTarget

from zsoc_ros.models.calibration import (
    BOX_EVIDENCE,
    PICTURE_EVIDENCE,
    Calibration,
    GuardWeights,
    ImageSpace,
)

ROOT = Path(__file__).parents[2]
_LOST_REPLY = "failed to send response"
# Python would print that warning only for the first lost reply.
_PYTHON = [sys.executable, "-W", f"always:{_LOST_REPLY}"]
REAL_NODE = [*_PYTHON, str(ROOT / "scripts" / "zsoc_node")]
# The same node and the same rclpy, with the networks of support/fakes.py.
FAKE_MODELS_NODE = [*_PYTHON, str(Path(__file__).with_name("fake_models_node.py"))]
# Only a failing test waits this long.
PATIENCE_S = 120

_stamps = itertools.count(1)
_processes = []


def wait_until(condition, what="the condition", timeout_s=PATIENCE_S):
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, f"gave up waiting for {what}"
        assert not any(each.poll() for each in _processes), "the node has crashed"
        time.sleep(0.01)
    return value


def on_executor(node, work, *arguments):
    task = node.executor.create_task(work, *arguments)
    wait_until(task.done)
    return task.result()


def image_message(rgb, stamp_ns=None):
    height, width = rgb.shape[:2]
    message = Image(height=height, width=width, step=3 * width, encoding="rgb8")
    message.data = array.array("B", rgb.tobytes())
    return stamped(message, stamp_ns)


def stamped(message, stamp_ns=None):
    stamp_ns = next(_stamps) * 10**9 if stamp_ns is None else stamp_ns
    message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, 10**9)
    message.header.frame_id = "camera"
    return message


def labels(detections):
    return sorted(each.hypothesis.class_id for one in detections.detections for each in one.results)


def fake_calibration(folder):
    """Write a guard for the fake encoder, so that the node takes its default path.

    A box of the label's colour scores about 0.99, and a whole frame of it about 0.3.
    """
    weights = dict.fromkeys(PICTURE_EVIDENCE + BOX_EVIDENCE, 0.0)
    weights |= {"bias": -6.0, "box": 6.0, "odds": 0.08, "smallness": -0.1}
    guard = GuardWeights(ImageSpace(np.zeros(128), np.eye(128)[:1], np.ones(2)), weights)
    path = folder / "calibration.json"
    Calibration("fake", "colours", "a photo of a {}", 0.8, {}, guard).save(path)
    return path


@contextmanager
def client_node(namespace):
    """An rclpy node that spins on a thread of its own."""
    context = rclpy.Context()
    rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("test", namespace=namespace, context=context)
    executor, done = SingleThreadedExecutor(context=context), threading.Event()
    executor.add_node(node)

    def spin():
        while not done.is_set():
            executor.spin_once(timeout_sec=0.05)

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield node
    finally:
        done.set()
        thread.join()
        node.destroy_node()
        context.try_shutdown()


@contextmanager
def running_node(*, real=False, ros_args=(), env=None, namespace=None, **parameters):
    """Yield a `Remote` for a node in a namespace of its own. `real` loads real weights."""
    namespace = namespace or f"/t{uuid.uuid4().hex[:8]}"
    with tempfile.TemporaryDirectory() as folder, client_node(namespace) as client:
        if not real:
            parameters = {"calibration": str(fake_calibration(Path(folder))), **parameters}
        parameters = {"autostart": True, **parameters}
        file, log = Path(folder) / "parameters.yaml", Path(folder) / "log.txt"
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": parameters}}))
        arguments = ["--ros-args", "-r", f"__ns:={namespace}", "--params-file", file, *ros_args]
        with log.open("w") as output:
            command = [*(REAL_NODE if real else FAKE_MODELS_NODE), *arguments]
            process = subprocess.Popen(command, stdout=output, stderr=output, env=env)
        _processes.append(process)
        try:
            yield Remote(client, process, log)
        finally:
            _processes.remove(process)
            process.send_signal(signal.SIGINT)
            try:
                process.wait(30)
            finally:
                process.kill()
                print(log.read_text())


@contextmanager
def filming(node, picture_at):
    """Publish the picture for each frame's number, at 30 Hz."""
    stop = threading.Event()

    def film():
        for number in itertools.count(1):
            node.camera.publish(image_message(picture_at(number), time.time_ns()))
            if stop.wait(1 / 30):
                return

    wait_until(node.camera.get_subscription_count)
    (thread := threading.Thread(target=film)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


class Remote:
    def __init__(self, client, process, log):
        self.client, self.process, self._log = client, process, log
        self.namespace = client.get_namespace()
        self.accepted = self.collect(Detection2DArray, "zsoc/accepted")
        self.decisions = self.collect(DecisionArray, "zsoc/decisions")
        latched = QoSProfile(depth=500, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.targets = self.collect(TargetArray, "zsoc/targets", latched)
        self.diagnostics = self.collect(DiagnosticArray, "/diagnostics")
        self._services = {}
        self._camera = None

    @property
    def log(self):
        return self._log.read_text()

    def kill(self):
        """As a crash would. Wait for nothing afterwards."""
        self.process.kill()
        self.process.wait()

    def collect(self, kind, topic, qos=500):
        messages = []
        self.client.create_subscription(kind, topic, messages.append, qos)
        return messages

    def start_call(self, kind, name, /, **fields):
        if name not in self._services:
            self._services[name] = self.client.create_client(kind, f"zsoc/{name}")
            wait_until(self._services[name].service_is_ready, name)
        return self._services[name].call_async(kind.Request(**fields))

    def call(self, kind, name, /, **fields):
        is_first, lost = name not in self._services, self.log.count(_LOST_REPLY)
        future = self.start_call(kind, name, **fields)

        def is_answered():
            nonlocal future, lost
            # Fast DDS drops every reply to a client until the node has quite discovered it.
            if is_first and not future.done() and (count := self.log.count(_LOST_REPLY)) > lost:
                future, lost = self.start_call(kind, name, **fields), count
            return future.done()

        wait_until(is_answered, f"the reply of {name}")
        return future.result()

    def set_target(self, label, **fields):
        return self.call(SetTarget, "set_target", label=label, **fields)

    def set_parameter(self, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, "set_parameters", parameters=[parameter]).results[0]

    def get_parameter(self, name):
        (value,) = self.call(GetParameters, "get_parameters", names=[name]).values
        return parameter_value_to_python(value)

    def transition(self, name):
        transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
        return self.call(ChangeState, "change_state", transition=transition).success

    def wait_until_active(self):
        wait_until(lambda: self.call(GetState, "get_state").current_state.label == "active")

    @property
    def camera(self):
        """A reliable publisher on `image`, made on first use."""
        if self._camera is None:
            self._camera = self.client.create_publisher(Image, "image", 5)
        return self._camera

    def show(self, picture, stamp_ns=None, camera=None):
        """Publish an array or a message once, and return its `~/accepted` message."""
        message = picture if hasattr(picture, "header") else image_message(picture, stamp_ns)
        camera = camera or self.camera
        wait_until(camera.get_subscription_count, "the node to subscribe")
        wait_until(lambda: self.client.count_publishers(f"{self.namespace}/zsoc/accepted"))
        camera.publish(message)
        return self.reply_to(message, self.accepted)

    def reply_to(self, message, replies):
        def matching():
            return [each for each in replies if each.header == message.header]

        return wait_until(matching, "the frame's result")[-1]

    def status(self, containing="", part="pipeline"):
        """Wait for a new diagnostic status of this node whose message holds `containing`."""
        start = len(self.diagnostics)

        def matching():
            statuses = [each for array in self.diagnostics[start:] for each in array.status]
            own = [each for each in statuses if each.hardware_id == f"{self.namespace}/zsoc"]
            return [each for each in own if containing in each.message and each.name.endswith(part)]

        return wait_until(matching, f"a diagnostic with '{containing}'")[-1]

    def figures(self, part="pipeline"):
        return {each.key: each.value for each in self.status(part=part).values}
