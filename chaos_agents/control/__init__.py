"""The messages between the engine, the shims and the load, and their client."""
