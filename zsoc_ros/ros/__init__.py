"""The nodes. No other part of the package imports rclpy."""
