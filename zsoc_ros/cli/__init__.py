"""The `zsoc` command: each module parses and prints for one verb."""
