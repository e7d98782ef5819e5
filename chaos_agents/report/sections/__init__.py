"""One file for each section: its data, how that is computed, and its blocks. `catalog.py` lists them."""
