"""Sends tasks with Locust. Runs in its own process, because Locust patches it for gevent."""
