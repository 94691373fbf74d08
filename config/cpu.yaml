# For a robot without a GPU, whose other nodes need the processor too.
/**:
  ros__parameters:
    device: cpu
    # The cores that the networks may use.
    threads: 1
    # New objects get their verdicts one a frame, so that no frame takes long.
    crop_budget: 1
    # On a quick machine, this leaves time to the rest of the robot.
    max_rate_hz: 10.0
