"""The CustomResourceDefinition, made from the models.

The API server takes only a structural schema: no references, no unions and no null. This one also has no
defaults: the server would write them into the campaign, and a check that was asked for is judged more
strictly than one that is merely on.
"""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import ModelSchema

from chaos_agents.base.model import Model
from chaos_agents.spec.campaign import BASELINE, GROUP, VERSION, CampaignSpec, Metadata, Step
from chaos_agents.spec.load import Load, Task
from chaos_agents.spec.selector import LabelRequirement, Selector
from chaos_agents.spec.status import CampaignStatus

KIND = "FaultCampaign"
PLURAL = "faultcampaigns"

Schema = dict[str, Any]

_RULES = "x-kubernetes-validations"
_FREE_FORM = "x-kubernetes-preserve-unknown-fields"
_KEPT = {
    *("type", "description", "enum", "format", "pattern", "required"),
    *("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "maxProperties"),
}
_FROZEN = {
    "rule": "self == oldSelf",
    "message": "a campaign is fixed, and its plan cannot change; delete it and apply it again",
}


def _is_filled(field: str) -> str:
    return f"(has(self.{field}) && size(self.{field}) > 0)"


def _distinct_names(field: str) -> tuple[str, str]:
    rule = f"!has(self.{field}) || self.{field}.all(a, self.{field}.exists_one(b, a.name == b.name))"
    return rule, f"two {field} have the same name; rename one"


# Validators of the models that are worth repeating in CEL. The operator applies all the others.
_REPEATED: dict[type[Model], list[tuple[str, str]]] = {
    CampaignSpec: [_distinct_names("steps")],
    Load: [_distinct_names("tasks")],
    Step: [(f"self.name != '{BASELINE}'", f"the name {BASELINE} is taken; use another")],
    Task: [
        (
            f"{_is_filled('expect')} || has(self.operation) || has(self.turns)",
            "with nothing to expect, no answer is wrong; add `expect: [{contains: TEXT}]`",
        )
    ],
    Selector: [
        (
            f"{_is_filled('matchLabels')} || {_is_filled('matchExpressions')}",
            "an empty selector would select everything; add matchLabels",
        )
    ],
    LabelRequirement: [
        (
            f"self.operator.endsWith('In') == {_is_filled('values')}",
            "In and NotIn need values; Exists and DoesNotExist take none",
        )
    ],
}

_COLUMNS: list[dict[str, Any]] = [
    {"name": "Phase", "type": "string", "jsonPath": ".status.phase"},
    {"name": "Verdict", "type": "string", "jsonPath": ".status.verdict"},
    {"name": "Step", "type": "string", "jsonPath": ".status.step.name"},
    {"name": "Correct", "type": "integer", "jsonPath": ".status.tasks.correct"},
    {"name": "Wrong", "type": "integer", "jsonPath": ".status.tasks.wrong"},
    {"name": "Error", "type": "integer", "jsonPath": ".status.tasks.error"},
    {"name": "Hang", "type": "integer", "jsonPath": ".status.tasks.hang"},
    {"name": "Fired", "type": "integer", "jsonPath": ".status.fired"},
    {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
    {"name": "Run", "type": "integer", "jsonPath": ".status.number", "priority": 1},
    {"name": "Next", "type": "string", "jsonPath": ".status.nextRunAt", "priority": 1},
    {"name": "Message", "type": "string", "jsonPath": ".status.message", "priority": 1},
]


def custom_resource_definition() -> dict[str, Any]:
    spec = structural_schema(CampaignSpec)
    spec[_RULES].append(_FROZEN)
    longest_name = Metadata.model_json_schema()["properties"]["name"]["maxLength"]
    root = {
        "type": "object",
        "description": "Faults to inject into LLM agents, tasks with known answers, and what must hold.",
        "required": ["spec"],
        "properties": {
            "apiVersion": {"type": "string", "description": f"{GROUP}/{VERSION}"},
            "kind": {"type": "string", "description": KIND},
            "metadata": {
                "type": "object",
                "properties": {"name": {"type": "string", "maxLength": longest_name}},
            },
            "spec": spec,
            "status": structural_schema(CampaignStatus),
        },
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{PLURAL}.{GROUP}", "labels": {"app.kubernetes.io/name": "chaos-agents"}},
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {"kind": KIND, "plural": PLURAL, "singular": KIND.lower(), "shortNames": ["fc"]},
            "versions": [
                {
                    "name": VERSION,
                    "served": True,
                    "storage": True,
                    "subresources": {"status": {}},
                    "additionalPrinterColumns": _COLUMNS,
                    "schema": {"openAPIV3Schema": root},
                }
            ],
        },
    }


def structural_schema(model: type[Model]) -> Schema:
    schema = model.model_json_schema(schema_generator=_WithRules)
    return _structural(schema, schema.get("$defs", {}))


class _WithRules(GenerateJsonSchema):
    """Adds the rules that span a model's fields."""

    def model_schema(self, schema: ModelSchema) -> JsonSchemaValue:
        described = super().model_schema(schema)
        model = schema["cls"]
        rules = list(_REPEATED.get(model, []))
        for group, exactly in ((model.exactly_one_of, True), (model.at_most_one_of, False)):
            if any(_is_untyped(described["properties"][name]) for name in group):
                # CEL cannot see a field that has no type.
                described.setdefault("allOf", []).extend(_group_by_keywords(group, exactly))
            elif group:
                rules.append(_group_by_cel(group, exactly))
        if rules:
            described[_RULES] = [{"rule": rule, "message": message} for rule, message in rules]
        return described


def _is_untyped(schema: Schema) -> bool:
    return not schema.keys() & {"type", "$ref", "anyOf"}


def _group_by_cel(group: tuple[str, ...], exactly: bool) -> tuple[str, str]:
    count = " + ".join(f"(has(self.{name}) ? 1 : 0)" for name in group)
    names = ", ".join(group)
    if exactly:
        return f"{count} == 1", f"give exactly one of: {names}"
    return f"{count} <= 1", f"give at most one of: {names}"


def _group_by_keywords(group: tuple[str, ...], exactly: bool) -> Iterator[Schema]:
    if exactly:
        yield {"oneOf": [{"required": [name]} for name in group]}
    else:
        yield from ({"not": {"required": list(pair)}} for pair in itertools.combinations(group, 2))


def _structural(written: Schema, definitions: dict[str, Schema]) -> Schema:
    source = _inlined(written, definitions)
    schema = {
        key: value
        for key, value in source.items()
        if value is not None and (key in _KEPT or key == "allOf" or key.startswith("x-kubernetes-"))
    }
    words = schema.get("description", "").split()
    if source.get("default") not in (None, "", [], {}):
        words.append(f"Default: {json.dumps(source['default'])}.")
    if words:
        schema["description"] = " ".join(words)
    if "const" in source:
        schema["enum"] = [source["const"]]
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if exclusive in source:
            schema |= {bound: source[exclusive], exclusive: True}

    # The pattern of a map's keys has no keyword here, so only its values are checked.
    values = next(iter(source.get("patternProperties", {}).values()), source.get("additionalProperties"))
    if "properties" in source:
        fields = source["properties"].items()
        schema["properties"] = {name: _structural(field, definitions) for name, field in fields}
    elif "items" in source:
        schema["items"] = _structural(source["items"], definitions)
    elif isinstance(values, dict) and values:
        schema["additionalProperties"] = _structural(values, definitions)
    elif source.get("type", "object") == "object" and "x-kubernetes-int-or-string" not in source:
        schema[_FREE_FORM] = True
    return {key: schema[key] for key in sorted(schema, key=_reading_order)}


def _inlined(schema: Schema, definitions: dict[str, Schema]) -> Schema:
    """Resolves `$ref` and `X | None`. What the field says outranks what its type says."""
    own = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf")}
    if "$ref" in schema:
        return _inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions) | own
    if "anyOf" in schema:
        branches = [branch for branch in schema["anyOf"] if branch.get("type") != "null"]
        if len(branches) != 1:
            raise TypeError(f"a CRD cannot hold the union {branches}; use one optional field for each type")
        return _inlined(branches[0], definitions) | own
    return own


def _reading_order(key: str) -> tuple[bool, bool, bool, str]:
    return key != "description", key != "type", key in ("properties", "items"), key
