"""The networks, and the files that they are loaded from."""
