"""Polls the id and state that an agent exposes, for the `lifecycle` check."""

import asyncio
import time
from itertools import pairwise

from chaos_agents.base.credentials import shortened
from chaos_agents.base.lookup import parse_json
from chaos_agents.base.substitution import as_text
from chaos_agents.checks.lifecycle import Lifecycle
from chaos_agents.grading.conditions import value_at
from chaos_agents.history.events import StateSeen
from chaos_agents.shim.agent import Agent
from chaos_agents.shim.journal import Journal

_POLL_SECONDS = 0.05
# A poll that waits out a freeze sees the agent the moment it wakes.
_PATIENCE_SECONDS = 60


async def watch_states(agent: Agent, settings: Lifecycle, journal: Journal) -> None:
    """Records a stretch of equal polls when it ends, which it also does when the step changes."""
    stretch: StateSeen | None = None
    reported: set[tuple[str, str]] = set()
    breaks = 0
    try:
        while True:
            status, body = await agent.ask("GET", settings.path, _PATIENCE_SECONDS)
            # Without process control, a poll with no reply is the only sign of a restart.
            breaks += status == 0
            seen = _read(body, settings, agent.processes.identity() if agent.processes else str(breaks))
            if seen:
                seen.step, seen.cycle = journal.step, journal.cycle
                seen.moves = tuple(move for move in seen.moves if move not in reported)
                reported.update(seen.moves)
            if seen and stretch and _essence(seen) == _essence(stretch):
                stretch.at, stretch.moves = seen.at, stretch.moves + seen.moves
            else:
                if stretch:
                    journal.add(stretch)
                stretch = seen
            await asyncio.sleep(_POLL_SECONDS)
    finally:
        if stretch:
            journal.add(stretch)


def _essence(seen: StateSeen) -> tuple[str, ...]:
    return seen.id, seen.state, seen.process, seen.step


def _read(body: bytes, settings: Lifecycle, process: str) -> StateSeen | None:
    document, now = parse_json(body), time.time()
    identity, state = value_at(settings.id_at, document), value_at(settings.state_at, document)
    if identity is None or state is None:
        return None
    past = value_at(settings.history_at, document) if settings.history_at else None
    states = [as_text(name)[:63] for name in past] if isinstance(past, list) else []
    moves = tuple({(old, new): None for old, new in pairwise(states) if old != new})
    return StateSeen(
        at=now,
        since=now,
        id=shortened(as_text(identity), 200),
        state=as_text(state)[:63],
        moves=moves,
        process=process,
    )
