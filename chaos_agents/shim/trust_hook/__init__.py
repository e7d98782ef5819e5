"""The file that makes a Python agent trust the CA of its shim."""
