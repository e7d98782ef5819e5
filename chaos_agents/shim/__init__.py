"""The proxy beside each agent. Every fault lives here, and ends with its lease."""
