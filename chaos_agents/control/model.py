"""The base of what our own processes send each other."""

from pydantic import ConfigDict

from chaos_agents.base.model import Model


class Internal(Model):
    """Built in code, so its fields also go by their Python names."""

    model_config = ConfigDict(validate_by_name=True)
