"""Where a value comes from that a campaign names and does not hold."""

import hashlib
from typing import Annotated, Self

from pydantic import Field, model_validator

from chaos_agents.base.model import RESOURCE_NAME_PATTERN, Model

# The name marks such a variable as one to mask in logs.
SECRET_PREFIX = "CHAOS_AGENTS_SECRET_"


class KeyOf(Model):
    """One key of an object in the campaign's namespace, which must have the label
    chaosagents.dev/readable=true."""

    name: str = Field(pattern=RESOURCE_NAME_PATTERN, max_length=253)
    """The object's name."""
    key: str = Field(pattern=r"^[A-Za-z0-9._-]+$", max_length=253)
    """The key in its data."""


class ValueSource(Model):
    """A value that is never recorded. With both `env` and `secret`, the campaign runs anywhere."""

    env: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", max_length=128)] | None = None
    """In a local run, the variable that holds the value."""
    secret: KeyOf | None = None

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not self.env and not self.secret:
            raise ValueError("add `env: VARIABLE` for local runs, or `secret: {name: NAME, key: KEY}`")
        return self

    @property
    def variable(self) -> str:
        """Where a stage puts the value for the load."""
        source = repr((self.env, self.secret and self.secret.written()))
        return SECRET_PREFIX + hashlib.sha256(source.encode()).hexdigest()[:12].upper()
