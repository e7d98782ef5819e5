"""Where `reconcile` reads the state: pages over HTTP, a Postgres query, or Redis keys."""

import re
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from chaos_agents.base.lookup import JsonPath
from chaos_agents.base.model import Model, Text
from chaos_agents.base.store_url import Kind, StoreUrl
from chaos_agents.base.substitution import fill_text, names_in
from chaos_agents.base.value_source import ValueSource

_RUN_ID = "run.id"


def _only_the_run_id(text: str) -> str:
    if others := [name for name in names_in(text) if name != _RUN_ID]:
        raise ValueError(f"$({others[0]}) is not filled in here; only $({_RUN_ID}) is")
    return text


_WithRunId = Annotated[str, Field(min_length=1, max_length=1024), AfterValidator(_only_the_run_id)]


def with_run_id(text: str, run: str) -> str:
    return fill_text(text, {_RUN_ID: run})


class Pages(Model):
    """How one page of a list leads to the next. Without `next` or `cursor`, its `Link` header does."""

    at_most_one_of: ClassVar[tuple[str, ...]] = ("next", "cursor")

    next: JsonPath | None = None
    """A JSONPath to the next page's URL, which must be of the same origin."""
    cursor: JsonPath | None = None
    """A JSONPath to a value that asks for the next page."""
    parameter: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.$\[\]-]+$", max_length=128)] | None = None
    """The query parameter that takes the cursor."""
    most: int = Field(default=100, ge=1, le=10_000)
    """A list with more pages than this is inconclusive."""

    @model_validator(mode="after")
    def _cursor_has_a_parameter(self) -> Self:
        if bool(self.cursor) != bool(self.parameter):
            raise ValueError("write both cursor and parameter, as in {cursor: $.next, parameter: after}")
        return self


class Store(Model):
    exactly_one_of: ClassVar[tuple[str, ...]] = ("url", "urlFrom")
    kind: ClassVar[Kind]

    url: Annotated[str, Field(max_length=2048)] | None = None
    """The server's URL, without a password. It says whether to use TLS."""
    url_from: ValueSource | None = None
    """The same, where it holds a password."""
    password_from: ValueSource | None = None
    """A password that the URL does not hold."""
    ca_from: ValueSource | None = None
    """The CA of the server's certificate, in PEM. Default: the file that the URL names, or public CAs."""

    @model_validator(mode="after")
    def _url_holds_no_password(self) -> Self:
        """On the model, since a mistake in a field would be shown with its value."""
        try:
            password = self.url is not None and StoreUrl.parse(self.kind, self.url).password
        except ValueError as error:
            raise ValueError(f"url: {error}") from None
        if password:
            raise ValueError("url: a URL is recorded; use urlFrom, or move its password to passwordFrom")
        return self

    @property
    def sources(self) -> dict[str, ValueSource]:
        """By their fields' names."""
        return self.given(("urlFrom", "passwordFrom", "caFrom"))


class PostgresRead(Store):
    """A query in a read-only transaction. The state is the list of its rows, each an object by column."""

    kind: ClassVar[Kind] = "postgres"

    query: Text
    """One SELECT, with $1, $2 and so on for its parameters."""
    parameters: list[_WithRunId] = Field(default=[], max_length=16)
    """Values that are bound to the query. They may hold $(run.id), with which every task's id begins."""

    @field_validator("query")
    @classmethod
    def _holds_no_placeholder(cls, query: str) -> str:
        if found := re.search(r"\$\((?:run|task|env)\.\w+\)", query):
            raise ValueError(f"nothing is pasted into a query; write $1 for {found[0]}, and add `parameters`")
        return query

    @model_validator(mode="after")
    def _parameters_are_used(self) -> Self:
        for number in range(1, len(self.parameters) + 1):
            if not re.search(rf"\${number}\b", self.query):
                raise ValueError(f"the query has no ${number}; add it, or remove that parameter")
        code = re.sub(r"'[^']*'|\"[^\"]*\"|--.*|(?s:/\*.*?\*/|(\$\w*\$).*?\1)", "", self.query)
        if (last := max(map(int, re.findall(r"(?<!\w)\$(\d{1,5})", code)), default=0)) > len(self.parameters):
            raise ValueError(f"the query has ${last}, and no value for it; add one to `parameters`")
        return self


class RedisRead(Store):
    """A key's value: a list for a list, set, sorted set or stream, an object for a hash, or a string."""

    kind: ClassVar[Kind] = "redis"

    key: _WithRunId | None = None
    """The key. It may hold $(run.id)."""
    pattern: _WithRunId | None = None
    """In place of `key`, a pattern for SCAN, such as `order:*`. The state is a list of {key, value}."""

    @model_validator(mode="after")
    def _names_keys(self) -> Self:
        if bool(self.key) == bool(self.pattern):
            raise ValueError("it has key and pattern; keep one" if self.key else "add one of: key, pattern")
        return self
