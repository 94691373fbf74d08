"""Where look-alike negatives come from, and what makes one usable."""
