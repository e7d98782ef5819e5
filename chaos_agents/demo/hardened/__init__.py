"""The same agents, built to give the right answer or to fail openly."""
