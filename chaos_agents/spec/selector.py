"""Kubernetes label selectors, which also select local processes."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from chaos_agents.base.model import Model

LabelKey = Annotated[str, Field(pattern=r"^[A-Za-z0-9]([A-Za-z0-9._/-]*[A-Za-z0-9])?$", max_length=317)]
LabelValue = Annotated[str, Field(pattern=r"^([A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?)?$", max_length=63)]


class LabelRequirement(Model):
    """A condition on one label."""

    key: LabelKey
    """The label."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How it relates to the values."""
    values: list[LabelValue] = Field(default=[], max_length=64)
    """For In and NotIn."""

    @model_validator(mode="after")
    def _values_fit_operator(self) -> Self:
        if self.operator.endswith("In") != bool(self.values):
            raise ValueError("In and NotIn need values; Exists and DoesNotExist take none")
        return self

    def holds(self, labels: Mapping[str, str]) -> bool:
        present = labels.get(self.key) in self.values if self.values else self.key in labels
        return present == (self.operator in ("In", "Exists"))

    def __str__(self) -> str:
        if self.values:
            return f"{self.key} {self.operator.lower()} ({','.join(self.values)})"
        return self.key if self.operator == "Exists" else f"!{self.key}"


class Selector(Model):
    """The pods, or local processes, that faults may touch. All that is given must hold."""

    match_labels: dict[LabelKey, LabelValue] = Field(default={}, max_length=32)
    """Labels and their values."""
    match_expressions: list[LabelRequirement] = Field(default=[], max_length=32)
    """Conditions on labels."""

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.match_labels and not self.match_expressions:
            raise ValueError("an empty selector would select everything; add matchLabels")
        return self

    def selects(self, labels: Mapping[str, str]) -> bool:
        return self.match_labels.items() <= labels.items() and all(
            requirement.holds(labels) for requirement in self.match_expressions
        )

    def __str__(self) -> str:
        """As kubectl and the API server take it."""
        equalities = [f"{key}={value}" for key, value in self.match_labels.items()]
        return ",".join([*equalities, *map(str, self.match_expressions)])
