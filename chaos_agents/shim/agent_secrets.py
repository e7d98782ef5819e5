"""Learns the credentials in the agent's variables and config, so that the engine can mask them."""

import os

from chaos_agents.base.scrubber import Scrubber
from chaos_agents.base.value_source import SECRET_PREFIX
from chaos_agents.control.setup import AGENT_PREFIX, AGENT_SECRET_PREFIX, ORIGINAL_PREFIX
from chaos_agents.shim.agent import Agent


def learn_from(agent: Agent, scrubber: Scrubber) -> None:
    for name, value in os.environ.items():
        if name.startswith(SECRET_PREFIX):
            scrubber.learn([("secret", value)])
        for prefix in (ORIGINAL_PREFIX, AGENT_PREFIX, AGENT_SECRET_PREFIX):
            if name.startswith(prefix):
                scrubber.learn_variable(name.removeprefix(prefix), value, prefix == AGENT_SECRET_PREFIX)
    for route in agent.setup.routes:
        scrubber.learn_variable("", os.environ.get(route.upstream_variable) or route.fallback or "")
    for name, value in agent.processes.environment().items() if agent.processes else ():
        scrubber.learn_variable(name, value)
    for file, content in agent.mirror.files.items() if agent.mirror else ():
        scrubber.learn_file(file, content)
