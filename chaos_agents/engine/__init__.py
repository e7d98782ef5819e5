"""Runs a campaign on a stage and records its history."""
