"""Finds the weak points of a system unaided, and runs one task of a stored run again."""
