"""docs/reference.md: a table for each model that users write or read."""

import json
from collections.abc import Iterator
from typing import Any, get_args

from chaos_agents.base.model import Model
from chaos_agents.spec.accepted import AcceptedFindings
from chaos_agents.spec.campaign import CampaignSpec
from chaos_agents.spec.local_agents import LocalAgents
from chaos_agents.spec.status import CampaignStatus
from chaos_agents.spec.wiring import ANNOTATION, PodWiring

Schema = dict[str, Any]

_ROOTS: dict[type[Model], str] = {
    CampaignSpec: "The `spec` of a FaultCampaign",
    LocalAgents: "A LocalAgents file",
    AcceptedFindings: "An AcceptedFindings file",
    PodWiring: f"The pod annotation `{ANNOTATION}`",
    CampaignStatus: "The `status` of a FaultCampaign",
}
_INTRODUCTION = """\
<!-- Generated from the models in chaos_agents/ by `make generate`. Do not edit. -->
# Reference

Every field of the files that you write, and of a campaign's status.
`chaos-agents validate FILE` checks a file.
A duration is a number with its unit, such as `300ms`, `3s` or `1m30s`.
"""
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def reference() -> str:
    lines = [_INTRODUCTION, *(f"- [{title}](#{root.__name__.lower()})" for root, title in _ROOTS.items())]
    shown: set[type[Model]] = set()
    for root, title in _ROOTS.items():
        lines += ["", f"## {title}"]
        for model in _models_under(root, shown):
            lines += ["", *_section(model)]
    return "\n".join(lines) + "\n"


def _models_under(annotation: Any, shown: set[type[Model]]) -> Iterator[type[Model]]:
    inner = list(get_args(annotation))
    if (
        not inner
        and isinstance(annotation, type)
        and issubclass(annotation, Model)
        and annotation not in shown
    ):
        shown.add(annotation)
        yield annotation
        inner = [field.annotation for field in annotation.model_fields.values()]
    for each in inner:
        yield from _models_under(each, shown)


def _section(model: type[Model]) -> Iterator[str]:
    schema = model.model_json_schema()
    fields: dict[str, Schema] = schema["properties"]
    sentences = [_one_line(schema.get("description", ""))]
    for rule, group in (("exactly", model.exactly_one_of), ("at most", model.at_most_one_of)):
        if group and set(group) != set(fields):
            sentences.append(f"Give {rule} one of {', '.join(f'`{name}`' for name in group)}.")
        elif group and f"{rule} one" not in sentences[0]:
            sentences.append(f"Give {rule} one field.")
    if not fields:
        sentences.append("It has no fields: write `{}`.")
    yield f"### {model.__name__}"
    if text := " ".join(filter(None, sentences)):
        yield from ("", text)
    if fields:
        yield from ("", "| Field | Type | Default | Meaning |", "|---|---|---|---|")
    for name, field in fields.items():
        default = "required" if name in schema.get("required", []) else _default(field)
        meaning = field.get("description") or _referred(field, schema).get("description", "").split("\n\n")[0]
        cells = (f"`{name}`", _type(field, schema), default, _one_line(meaning))
        yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _referred(field: Schema, root: Schema) -> Schema:
    """The model that a field holds, alone or in a list; empty where it holds none."""
    if "$ref" in field:
        definition: Schema = root["$defs"][field["$ref"].rpartition("/")[2]]
        return definition
    inner = field["anyOf"][0] if "anyOf" in field else field.get("items")
    return _referred(inner, root) if inner else {}


def _type(field: Schema, root: Schema) -> str:
    if "$ref" in field:
        referred = _referred(field, root)
        title = referred.get("title", "")
        return f"[{title}](#{title.lower()})" if "properties" in referred else _type(referred, root)
    if "x-kubernetes-int-or-string" in field:
        return "integer or share"
    if "anyOf" in field:
        return " or ".join(_type(each, root) for each in field["anyOf"] if each.get("type") != "null")
    if choices := field.get("enum") or ([field["const"]] if "const" in field else []):
        return ", ".join(f"`{choice}`" for choice in choices)
    kind = str(field.get("type", "any"))
    if kind == "array":
        return f"list of {_type(field.get('items', {}), root)}"
    if kind == "object":
        values = next(iter(field.get("patternProperties", {}).values()), field.get("additionalProperties"))
        return f"map of {_type(values, root)}" if isinstance(values, dict) else "map"
    if "(ms|s|m|h)" in field.get("pattern", ""):
        return "duration"
    bounds = ", ".join(f"{sign} {field[key]:,}" for key, sign in _BOUNDS.items() if key in field)
    return f"{kind} {bounds}".strip()


def _default(field: Schema) -> str:
    value = field.get("default")
    if value in (None, "", [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}`"


def _one_line(text: str) -> str:
    return " ".join(text.split())
