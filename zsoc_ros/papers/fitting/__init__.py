"""What `zsoc calibrate` fits: the fixed threshold and the guard."""
