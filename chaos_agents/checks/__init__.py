"""One pure function for each check; `catalog` lists them and `judge` gives the verdict."""
