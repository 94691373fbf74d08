"""Fits what a calibration file holds. `models.calibration` reads and writes those files."""
