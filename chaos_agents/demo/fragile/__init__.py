"""The sales agents as they are often first written. Each mistake is marked, and is there on purpose."""
