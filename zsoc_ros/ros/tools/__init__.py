"""The other nodes: the player, the evaluation, and those of the demo and the doctor."""
