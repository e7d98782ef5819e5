"""Other ways to search, to measure ours against."""
