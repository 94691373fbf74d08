"""Follows objects from frame to frame, and decides when each is embedded again."""
