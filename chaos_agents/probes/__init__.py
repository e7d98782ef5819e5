"""Lets faults reach tools, messages and models that never leave the agent's process.

A probe shows each call to the shim and does as the shim says. With no shim it does nothing.
The modules `langchain`, `autogen` and `crewai` each need their framework. docs/probes.md describes them.
"""

from chaos_agents.kit.trace import trace_headers, traced
from chaos_agents.probes.functions import wrap_agent, wrap_tool
from chaos_agents.probes.link import InjectedError

__all__ = ["InjectedError", "trace_headers", "traced", "wrap_agent", "wrap_tool"]
