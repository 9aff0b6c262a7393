"""Short names for values. Stored outputs hold them, so the way they are made must not change."""

import hashlib


def fingerprint(value: object, length: int = 16) -> str:
    """Hash a value by its repr."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:length]
