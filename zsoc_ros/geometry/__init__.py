"""Cameras, depth, transforms and approach poses."""
