"""Installs the library and the `zsoc` command without ROS. colcon builds from CMakeLists.txt."""

from setuptools import setup

setup()
