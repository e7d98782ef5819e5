"""Durations as Kubernetes users write them: 300ms, 3s, 1m30s."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, PlainSerializer, WithJsonSchema

LONGEST = 24 * 3600.0
_UNITS = {"ms": 0.001, "s": 1.0, "m": 60.0, "h": 3600.0}
_PART = r"([0-9]+(?:\.[0-9]+)?)(ms|s|m|h)"
_PATTERN = r"^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$"


def parse_duration(text: object) -> float:
    if not isinstance(text, str) or len(text) > 32 or not re.fullmatch(_PATTERN, text):
        raise ValueError("write a number with its unit (ms, s, m or h), such as 300ms, 3s or 1m30s")
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in re.findall(_PART, text))
    if seconds > LONGEST:
        raise ValueError("use at most 24h")
    return round(seconds, 6)


def format_duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 6), 60)
    tail = f"{rest:f}".rstrip("0").rstrip(".")
    if not minutes:
        return f"{tail}s"
    return f"{minutes:.0f}m{tail}s" if rest else f"{minutes:.0f}m"


def _above_zero(seconds: float) -> float:
    if seconds <= 0:
        raise ValueError("use a duration above zero")
    return seconds


# Text in files, seconds in code.
Offset = Annotated[
    float,
    BeforeValidator(parse_duration),
    PlainSerializer(format_duration, return_type=str),
    WithJsonSchema({"type": "string", "pattern": _PATTERN, "maxLength": 32}),
]
Duration = Annotated[Offset, AfterValidator(_above_zero)]
