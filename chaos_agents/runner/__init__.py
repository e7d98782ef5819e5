"""The process that executes one run in a cluster, in a Job of the campaign's namespace."""
