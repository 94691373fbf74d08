"""The product beside the plain approach: how fast it is, and what that changes."""
