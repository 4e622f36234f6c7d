"""Short texts that tell plain data apart."""

import hashlib
from typing import Any


def digest(value: Any) -> str:
    """Sum up plain data."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
