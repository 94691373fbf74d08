"""Views and objects in the map, and their file."""
