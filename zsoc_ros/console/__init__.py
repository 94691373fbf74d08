"""The web page for people and the MCP tools for agents, both over a `Desk`."""
