"""A service of the system under test."""

from pydantic import Field

from chaos_agents.base.model import Model, Port


class Service(Model):
    """A Service in the campaign's namespace, or a local process."""

    name: str = Field(pattern=r"^[a-z0-9]([a-z0-9-]*[a-z0-9])?$", max_length=63)
    """Its name."""
    port: Port | None = None
    """Its port. Default: its only one. Local processes ignore it."""
