"""Where the agents run: local processes or Kubernetes pods."""
