"""What agents that use the kit say of their own repairs. No verdict rests on it."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec

from chaos_agents.history.events import KitEvent
from chaos_agents.kit.figures import Figures, figures
from chaos_agents.report.blocks import Block, Paragraph, Table, duration, figure, percent
from chaos_agents.report.inquiry import Inquiry

_MOST_ROWS = 200


class Repairs(msgspec.Struct, rename="camel"):
    step: str
    agent: str
    tasks: int
    success: float
    first_pass: float
    after_repair: float | None
    repairs_per_task: float
    hand_over: float
    p50_seconds: float
    p95_seconds: float
    token_overhead: float | None
    used: dict[str, int]
    """How often each repairer was."""


def repairs(inquiry: Inquiry) -> list[Repairs]:
    record, rows = inquiry.record, []
    for step in record.started_steps():
        planned = {task.number for task in step.load}
        by_agent: dict[str, list[KitEvent]] = defaultdict(list)
        for event in step.kit_events:
            if event.task in planned or event.task is None:
                by_agent[record.agent_of(event)].append(event)
        for agent, events in sorted(by_agent.items()):
            found: Figures | None = figures(event for event in events if event.kind == "task")
            used = Counter(event.action for event in events if (event.kind, event.status) == ("repair", "ok"))
            rows += (
                [Repairs(step.name, agent, **vars(found), used=dict(used.most_common(8)))] if found else []
            )
    return rows[:_MOST_ROWS]


def blocks(rows: list[Repairs]) -> Iterator[Block]:
    head = ["step", "agent", "tasks", "success", "first pass", "after repair", "handed over"]
    cells = [
        [
            *(row.step, row.agent, f"{row.tasks:,}"),
            *map(percent, (row.success, row.first_pass, row.after_repair, row.hand_over)),
            *(figure(row.repairs_per_task), duration(row.p50_seconds), duration(row.p95_seconds)),
            percent(row.token_overhead),
        ]
        for row in rows
    ]
    yield Table([*head, "repairs", "p50", "p95", "more tokens"], cells, (0, 1))
    yield Paragraph("This is the agents' own account, through the kit. Repairs are a mean over tasks.")
