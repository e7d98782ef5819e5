"""A service of the system under test."""

from chaos_agents.base.model import DnsLabel, Model, Port


class Service(Model):
    """A Service in the campaign's namespace, or a local process."""

    name: DnsLabel
    """Its name."""
    port: Port | None = None
    """Its port. Default: its only one. Local processes ignore it."""
