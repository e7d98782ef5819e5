"""Learns a campaign and its wiring from requests that work, by watching the agent answer them."""
