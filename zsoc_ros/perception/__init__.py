"""The pipeline. Start with stream.py."""
