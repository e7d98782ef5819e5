"""Reads a history once, and decides the facts that checks, the engine, the search and the report go by."""
