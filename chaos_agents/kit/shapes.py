"""What a tool returns, as a JSON Schema, so that a person's result can be checked without the tool's code."""

import contextlib
import json
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import lru_cache
from typing import Any
from uuid import UUID

from pydantic import TypeAdapter, ValidationError
from pydantic.json_schema import GenerateJsonSchema

_TYPES: dict[str, Any] = {
    "string": str,
    "integer": int,
    "number": float,
    "boolean": bool,
    "null": None,
    "array": list,
    "object": dict,
}
_FORMATS: dict[str, Any] = {
    "date": date,
    "date-time": datetime,
    "time": time,
    "duration": timedelta,
    "uuid": UUID,
    "decimal": Decimal,
}


class _Schemas(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        """Pydantic's own lets any text through."""
        return {"format": "decimal"}


def shape_of(annotation: Any) -> str:
    """Allows anything where the annotation has no schema."""
    with contextlib.suppress(Exception):
        return _schema(annotation)
    return "{}"


@lru_cache(maxsize=256)
def _schema(annotation: Any) -> str:
    return json.dumps(TypeAdapter(annotation).json_schema(by_alias=False, schema_generator=_Schemas))


def misfit(value: object, shape: str) -> str:
    """Where JSON data has the wrong type. Empty if it fits. The task's next run checks the finer points."""
    schema = json.loads(shape)
    return _misfit(value, schema, schema.get("$defs", {}), "the result")


def _misfit(value: Any, schema: Any, definitions: dict[str, Any], place: str) -> str:
    if not isinstance(schema, dict):
        return ""
    if "$ref" in schema:
        return _misfit(value, definitions.get(schema["$ref"].rpartition("/")[2]), definitions, place)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        flaws = [_misfit(value, choice, definitions, place) for choice in choices]
        return ", or ".join(dict.fromkeys(flaws)) if all(flaws) else ""
    if (allowed := [schema["const"]] if "const" in schema else schema.get("enum")) and value not in allowed:
        return f"{place} must be one of {json.dumps(allowed)}"
    name = schema["format"] if schema.get("format") in _FORMATS else str(schema.get("type"))
    try:
        TypeAdapter((_TYPES | _FORMATS).get(name, Any)).validate_json(json.dumps(value), strict=True)
    except ValidationError:
        return f"{place} must be of type {name}"
    with contextlib.suppress(re.error):
        if isinstance(value, str) and not re.search(schema.get("pattern", ""), value):
            return f"{place} must match {schema['pattern']}"
    parts: list[tuple[object, Any, Any]] = []
    if isinstance(value, dict):
        if missing := [field for field in schema.get("required", ()) if field not in value]:
            return f"{place} must have {', '.join(missing)}"
        known, other = schema.get("properties", {}), schema.get("additionalProperties")
        parts = [(key, each, known.get(key, other)) for key, each in value.items()]
    elif isinstance(value, list):
        first = dict(enumerate(schema.get("prefixItems", ())))
        parts = [(key, each, first.get(key, schema.get("items"))) for key, each in enumerate(value)]
    found = (_misfit(each, part, definitions, f"{place}[{key!r}]") for key, each, part in parts)
    return next(filter(None, found), "")
