"""Values that a campaign names and does not hold: credentials and files of cases."""

from collections.abc import Iterable, Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from chaos_agents.base.errors import BadInput
from chaos_agents.base.model import HeaderName, Model, Text
from chaos_agents.base.value_source import KeyOf, ValueSource

READABLE = "chaosagents.dev/readable"


class HeaderSource(ValueSource):
    """A header whose value is never recorded. With both `env` and `secret`, the campaign runs anywhere."""

    name: HeaderName
    """The header's name."""
    prefix: str = Field(default="", pattern=r"^[ -~]*$", max_length=64)
    """Text before the value, such as `Bearer` and a space."""


def distinct_headers(sources: list[HeaderSource]) -> list[HeaderSource]:
    names = [source.name.lower() for source in sources]
    if twice := [source.name for source in sources if names.count(source.name.lower()) > 1]:
        raise ValueError(f"the header {twice[0]} is there twice; keep one")
    return sources


def local_variables(
    headers: Iterable[HeaderSource], environment: Mapping[str, str], others: Mapping[str, ValueSource] = {}
) -> dict[str, str]:
    """The load's variables in a local run. `others` are by what a message calls them."""
    variables, mistakes = {}, []
    for name, source in named_sources(headers, others):
        value = environment.get(source.env or "", "").strip()
        if not source.env:
            mistakes.append(f"{name} has only a Secret; add `env: VARIABLE` for local runs")
        elif not value:
            mistakes.append(f"{name} comes from {source.env}, which is not set; export it")
        elif isinstance(source, HeaderSource) and not value.isprintable():
            mistakes.append(f"{source.env} holds a line break or control character; a header takes one line")
        variables[source.variable] = value
    if mistakes:
        raise BadInput(*dict.fromkeys(mistakes))
    return variables


def named_sources(
    headers: Iterable[HeaderSource], others: Mapping[str, ValueSource]
) -> list[tuple[str, ValueSource]]:
    return [*((f"The header {header.name}", header) for header in headers), *others.items()]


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
