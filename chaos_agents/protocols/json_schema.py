"""The part of JSON Schema that typed tools use. Any other keyword allows everything."""

from typing import Any

from chaos_agents.protocols.view import member

_TYPES: dict[str, tuple[type, ...]] = {
    "null": (type(None),),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "string": (str,),
    "array": (list,),
    "object": (dict,),
}
_LEAST_LENGTH: dict[type, str] = {str: "minLength", list: "minItems", dict: "minProperties"}


def allows(schema: Any, value: Any) -> bool:
    try:
        return _allows(schema, value, schema)
    except (RecursionError, TypeError):
        return True  # The schema is no schema.


def _allows(schema: Any, value: Any, root: Any) -> bool:
    if not isinstance(schema, dict):
        return schema is not False
    kinds = [schema["type"]] if isinstance(schema.get("type"), str) else schema.get("type")
    if kinds and not any(type(value) in _TYPES.get(kind, ()) for kind in kinds):
        return False
    if value not in schema.get("enum", [value]) or value != schema.get("const", value):
        return False
    referred = root
    for name in str(schema.get("$ref")).split("/")[1:]:
        referred = member(referred, name)
    choices = schema.get("anyOf") or schema.get("oneOf") or [True]
    return (
        _is_large_enough(schema, value)
        and any(_allows(choice, value, root) for choice in choices)
        and all(_allows(each, value, root) for each in schema.get("allOf", ()))
        and ("$ref" not in schema or _allows(referred, value, root))
        and _allows_inside(schema, value, root)
    )


def _is_large_enough(schema: dict[str, Any], value: Any) -> bool:
    if type(value) in (int, float):
        return bool(schema.get("minimum", value) <= value > schema.get("exclusiveMinimum", float("-inf")))
    return type(value) not in _LEAST_LENGTH or bool(len(value) >= schema.get(_LEAST_LENGTH[type(value)], 0))


def _allows_inside(schema: dict[str, Any], value: Any, root: Any) -> bool:
    if isinstance(value, list):
        return all(_allows(schema.get("items"), item, root) for item in value)
    if not isinstance(value, dict):
        return True
    known, other = member(schema, "properties"), schema.get("additionalProperties")
    has_required = all(name in value for name in schema.get("required", ()))
    return has_required and all(_allows(known.get(name, other), item, root) for name, item in value.items())
