"""Small edits of JSON values that several faults share."""

from typing import Any


def of_another_type(value: Any) -> Any:
    """One that no lenient parser turns back, as it would "12" into 12."""
    return [value] if isinstance(value, str) else "n/a"
