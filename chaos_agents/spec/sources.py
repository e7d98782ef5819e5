"""Values that a campaign names and does not hold: credentials and files of cases."""

import hashlib
from collections.abc import Iterable, Mapping
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from chaos_agents.base.errors import BadInput
from chaos_agents.base.model import RESOURCE_NAME_PATTERN, HeaderName, Model, Text

READABLE = "chaosagents.dev/readable"
# The name marks such a variable as one to mask in logs.
SECRET_PREFIX = "CHAOS_AGENTS_SECRET_"


class KeyOf(Model):
    """One key of an object in the campaign's namespace, which must have the label
    chaosagents.dev/readable=true."""

    name: str = Field(pattern=RESOURCE_NAME_PATTERN, max_length=253)
    """The object's name."""
    key: str = Field(pattern=r"^[A-Za-z0-9._-]+$", max_length=253)
    """The key in its data."""


class HeaderSource(Model):
    """A header whose value is never recorded. With both `env` and `secret`, the campaign runs anywhere."""

    name: HeaderName
    """The header's name."""
    prefix: str = Field(default="", pattern=r"^[ -~]*$", max_length=64)
    """Text before the value, such as `Bearer` and a space."""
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


def distinct_headers(sources: list[HeaderSource]) -> list[HeaderSource]:
    names = [source.name.lower() for source in sources]
    if twice := [source.name for source in sources if names.count(source.name.lower()) > 1]:
        raise ValueError(f"the header {twice[0]} is there twice; keep one")
    return sources


def local_variables(sources: Iterable[HeaderSource], environment: Mapping[str, str]) -> dict[str, str]:
    """The load's variables in a local run."""
    variables, mistakes = {}, []
    for source in sources:
        value = environment.get(source.env or "", "").strip()
        if not source.env:
            mistakes.append(f"The header {source.name} has only a Secret; add `env: VARIABLE` for local runs")
        elif not value:
            mistakes.append(f"The header {source.name} comes from {source.env}, which is not set; export it")
        elif not value.isprintable():
            mistakes.append(f"{source.env} holds a line break or control character; a header takes one line")
        variables[source.variable] = value
    if mistakes:
        raise BadInput(*dict.fromkeys(mistakes))
    return variables


class CasesFrom(Model):
    """A file of cases, whose name ends in .csv, .tsv, .jsonl, .json or .yaml."""

    file: Text | None = None
    """A path from the campaign's folder. The command line puts its cases into the campaign."""
    config_map: KeyOf | None = None
    decimal: Literal["point", "comma"] | None = None
    """The decimal mark of numbers in a CSV file. Default: what its numbers show."""
    text: list[Text] = Field(default=[], max_length=64)
    """Columns of a CSV file that stay text in a JSON body, even where they hold only numbers."""

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not self.file and not self.config_map:
            raise ValueError("add `file: PATH`, or `configMap: {name: NAME, key: KEY}`")
        return self
