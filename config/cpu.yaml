# For a robot without a GPU. Nearly all of a frame's time goes into its crops, so look at fewer.
/**:
  ros__parameters:
    device: cpu
    # The most confident boxes only. In a cluttered scene the object may not be among them.
    max_boxes: 6
    # On a quick machine, this leaves time to the rest of the robot.
    max_rate_hz: 2.0
    # Each further frame delays a find by the time that a frame takes.
    confirm_frames: 2
