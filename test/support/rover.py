"""A robot that drives through the made-up room, before a node that remembers."""

import itertools
from contextlib import contextmanager

from zsoc_ros.srv import Recall

from support import rgbd, room
from support.nodes import image_message, running_node, wait_until
from support.robot import OWN_TF, Robot, live

_stamps_ns = itertools.count(10**12, 10**9)


class Rover(Robot):
    def show(self, blocks, pose):
        stamp_ns, (rgb, depth_m) = next(_stamps_ns), room.render(blocks, pose)
        self.tf.publish(live(rgbd.robot_at(stamp_ns, *pose)))
        self.depth.publish(live(rgbd.depth_image(depth_m, stamp_ns)))
        wait_until(self.node.camera.get_subscription_count)
        self.node.camera.publish(image := image_message(rgb, stamp_ns))
        return image

    def drive(self, blocks, poses):
        """To an empty memory, each pose being a new place."""
        for count, pose in enumerate(poses, start=1):
            while self.node.figures()["memory_views"] != str(count):
                self.show(blocks, pose)

    def recall(self, label, **fields):
        """Return a refusal, or the first answer that is complete."""

        def reply():
            it = self.node.call(Recall, "recall", label=label, **fields)
            return (it.complete or not it.success) and it

        return wait_until(reply, "a complete answer")


@contextmanager
def remembering(folder, *remappings, **options):
    file = str(folder / "memory.db")
    rules = [*OWN_TF, *(word for it in remappings for word in ("-r", it))]
    with running_node(memory_file=file, target_frame="map", ros_args=rules, **options) as node:
        yield Rover(node)
