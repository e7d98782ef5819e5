"""Random decisions that depend on what is decided, never on when."""

import hashlib


def draw(*facts: object) -> float:
    """A number in [0, 1) that is the same for the same facts, in any process and order."""
    digest = hashlib.blake2b(repr(facts).encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48
