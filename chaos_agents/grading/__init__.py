"""Grades the replies of one task."""
