"""The base of every model that users write, and the field types that they share."""

import os
from functools import cache
from typing import Annotated, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator
from pydantic.alias_generators import to_camel

NAME_PATTERN = r"^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$"
DNS_LABEL_PATTERN = r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$"
RESOURCE_NAME_PATTERN = r"^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$"
PATH_PATTERN = r"^/[^\r\n]*$"
HEADER_PATTERN = r"^[A-Za-z0-9_-]+$"

# Holds the setup of a shim, a load or the operator.
SETUP_VARIABLE = "CHAOS_AGENTS_SETUP"

Name = Annotated[str, Field(pattern=NAME_PATTERN, max_length=63)]
DnsLabel = Annotated[str, Field(pattern=DNS_LABEL_PATTERN, max_length=63)]
UrlPath = Annotated[str, Field(pattern=PATH_PATTERN, max_length=2048)]
HeaderName = Annotated[str, Field(pattern=HEADER_PATTERN, max_length=128)]
Text = Annotated[str, Field(min_length=1, max_length=4096)]
Port = Annotated[int, Field(ge=1, le=65535)]


def default(written: object) -> Any:
    """A default in the form that users would write it, such as "3s" or {}, which the CRD can show."""
    return Field(default=written, validate_default=True)


class Model(BaseModel):
    """As strict as the API server: no unknown field, no text for a number, and null means absent."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        serialize_by_alias=True,
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        # Reading them from the source slows every start of a shim, and only the command line shows them.
        use_attribute_docstrings=SETUP_VARIABLE not in os.environ,
        defer_build=True,
    )

    # Groups of fields, as users spell them. The CRD repeats these rules in CEL.
    exactly_one_of: ClassVar[tuple[str, ...]] = ()
    at_most_one_of: ClassVar[tuple[str, ...]] = ()

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        known = cls.field_names()
        return {key: value for key, value in written.items() if value is not None or key not in known}

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        for group in (self.exactly_one_of, self.at_most_one_of):
            if len(given := self.given(group)) > 1:
                raise ValueError(f"it has {' and '.join(given)}; keep one")
        if self.exactly_one_of and not self.given(self.exactly_one_of):
            raise ValueError(f"add one of: {', '.join(self.exactly_one_of)}")
        return self

    @classmethod
    @cache
    def field_names(cls) -> dict[str, str]:
        """Each field's attribute, by the name that users write."""
        return {field.alias or name: name for name, field in cls.model_fields.items()}

    def given(self, names: tuple[str, ...]) -> dict[str, Any]:
        """Those of the named fields that are set."""
        attributes = self.field_names() if names else {}
        values = {name: getattr(self, attributes[name]) for name in names}
        return {name: value for name, value in values.items() if value is not None}

    def choice(self) -> tuple[str, Any]:
        """The name and value of the one field of `exactly_one_of` that is set."""
        return next(iter(self.given(self.exactly_one_of).items()))

    def written(self) -> dict[str, Any]:
        """The plain data that gives this model again."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True, warnings=False)
