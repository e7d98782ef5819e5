"""Chaos engineering for LLM agents. The public surface is the command line and the file formats."""
