"""Faults from users' own packages. A campaign only names one, and never holds code."""

from functools import cached_property
from typing import Any, Self

from pydantic import Field, ValidationError, model_validator

from chaos_agents.base.errors import suggest
from chaos_agents.base.model import Model, Name
from chaos_agents.faults.interfaces import CallFault, Fault

ENTRY_POINTS = "chaos_agents.faults"


def installed() -> dict[str, Any]:
    from importlib.metadata import entry_points  # Few shims need it, and it costs them memory.

    return {point.name: point for point in entry_points(group=ENTRY_POINTS)}


class Custom(Model):
    """A fault from a package of your own, which must be installed wherever chaos-agents runs."""

    name: Name
    """Its entry point in the group `chaos_agents.faults`."""
    settings: dict[str, Any] = Field(default={}, max_length=64)
    """Its fields."""

    @cached_property
    def fault(self) -> Fault:
        points = installed()
        if self.name not in points:
            raise ValueError(
                f"no installed package offers the fault {self.name}; {suggest(self.name, points)}"
            )
        try:
            kind = points[self.name].load()
        except Exception as error:
            raise ValueError(f"{points[self.name].value} cannot be imported: {error!r}") from None
        if not (isinstance(kind, type) and issubclass(kind, CallFault)):
            raise ValueError(f"{points[self.name].value} is no fault; derive it from a class of faults.api")
        try:
            return kind.model_validate(self.settings)
        except ValidationError as error:
            flaws = (
                f"{'.'.join(map(str, ('settings', *each['loc'])))}: {each['msg']}" for each in error.errors()
            )
            raise ValueError("; ".join(flaws)) from None
        except TypeError as error:
            raise ValueError(f"{points[self.name].value} is incomplete: {error}") from None

    @model_validator(mode="after")
    def _is_installed(self) -> Self:
        _ = self.fault
        return self
