"""Where a robot should look next for an object. There is no ROS here, and nothing drives."""
