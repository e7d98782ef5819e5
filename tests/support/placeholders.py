"""A placeholder's letters differ from run to run."""

import re

MASK = "[redacted]"


def plain(text):
    return re.sub(r"\[redacted_[a-z]{8}\]", MASK, text)
