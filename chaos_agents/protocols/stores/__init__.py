"""The protocols of databases and queues, with no I/O. A new one is a `Session` and a row in `catalog`."""
