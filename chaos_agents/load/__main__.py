"""`python -m chaos_agents.load`, with its setup in the environment."""

# It must patch the process before anything imports ssl.
import locust  # noqa: F401

from chaos_agents.base.limits import allow_many_sockets
from chaos_agents.control.setup import ControlSetup
from chaos_agents.load.server import LoadServer

if __name__ == "__main__":
    allow_many_sockets()
    LoadServer(ControlSetup.from_environment()).serve_until_abandoned()
