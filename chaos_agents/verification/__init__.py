"""Compares runs: reruns what failed, rules on fixes, and tells new findings from accepted ones."""
