"""The file that enters a Python agent through PYTHONPATH."""
