"""Agents as pods: how a shim gets into a pod, and the stage that runs a campaign on such pods."""
