"""A judged run, explained: as files, in the terminal, in Markdown and as a page."""
