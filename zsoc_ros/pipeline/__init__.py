"""The three steps behind `Finder`: make a target, observe a frame, decide."""
