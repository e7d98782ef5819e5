"""A judged run as files and as terminal output."""
