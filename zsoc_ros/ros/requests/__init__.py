"""The services, the parameters and the action through which clients say what to look for."""
