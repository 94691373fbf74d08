"""Another package's detector: late, in a letterboxed square, with numbers for classes."""

import time

import cv2
import numpy as np
import rclpy
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

SIDE = 640
DELAY_S = 0.2


def detect(image):
    rgb = np.reshape(image.data, (image.height, image.width, 3))
    scale = SIDE / image.width
    top = (SIDE - scale * image.height) / 2
    message = Detection2DArray()
    message.header.stamp = image.header.stamp
    for channel in range(3):
        x, y, width, height = cv2.boundingRect(rgb[..., channel].copy())
        if width:
            found = Detection2D(id=f"theirs-{channel}", results=[ObjectHypothesisWithPose()])
            found.results[0].hypothesis.class_id = str(channel)
            found.results[0].hypothesis.score = 0.8
            found.bbox.center.position.x = scale * (x + width / 2)
            found.bbox.center.position.y = scale * (y + height / 2) + top
            found.bbox.size_x, found.bbox.size_y = scale * width, scale * height
            message.detections.append(found)
    time.sleep(DELAY_S)
    publisher.publish(message)


rclpy.init()
node = rclpy.create_node("other_detector")
publisher = node.create_publisher(Detection2DArray, "detections", 10)
while not publisher.get_subscription_count():
    time.sleep(0.05)
node.create_subscription(Image, "image", detect, 10)
rclpy.spin(node)
