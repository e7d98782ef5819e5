"""What a search found, and its coverage: what was tried, what held and what was left."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from chaos_agents.checks.findings import count
from chaos_agents.checks.trials import TRIED
from chaos_agents.history.events import Cell, Explored, Weakness
from chaos_agents.report.blocks import Block, Fact, Paragraph, Table
from chaos_agents.spec.campaign import BASELINE

TONES = {
    "held": "absorbed",
    "failed": "failed",
    "exposed": "hang",
    "unconfirmed": "differed",
    "idle": "same",
    "pruned": "fell-back",
    "left": "retried",
}
MEANINGS = {
    "held": "the agents coped",
    "failed": "it did harm",
    "exposed": "harm that fails no run",
    "unconfirmed": "seen only in a batch",
    "idle": "it changed nothing",
    "pruned": "it holds a known failure",
    "left": "not tried",
}
_MOST_SITES = 100


def headline(explored: Explored) -> str:
    plans = Counter[str](explored.plans)
    tried = sum(plans[state] for state in TRIED)
    outcomes = ", ".join(f"{plans[state]:,} {state}" for state in TRIED if plans[state])
    rest = {"changed nothing": plans["idle"], "were pruned": plans["pruned"], "were left": plans["left"]}
    others = ", ".join(f"{number:,} {words}" for words, number in rest.items() if number)
    first = (
        f"The search tried {count(tried, 'plan')} in {explored.tasks:,} tasks: {outcomes or 'none fired'}."
    )
    return " ".join(filter(None, (first, others and f"Of the others, {others}.", explored.ending)))


def by_site(explored: Explored) -> dict[str, list[Cell]]:
    sites: dict[str, list[Cell]] = {}
    for cell in explored.cells:
        sites.setdefault(cell.site, []).append(cell)
    return dict(list(sites.items())[:_MOST_SITES])


def state_of(cell: Cell) -> str:
    """By itself, or else by the plans that hold it."""
    return cell.alone or next((state for state in ("failed", *TONES) if state in cell.plans), "left")


class Found(msgspec.Struct, rename="camel"):
    """One weakness of the search, in words."""

    label: str
    title: str
    faults: list[str]
    lasts: str
    reproduced: str
    alike: int
    campaign: str

    def facts(self) -> list[Fact]:
        return [
            *(Fact("fault", fault, is_quoted=True) for fault in self.faults),
            Fact("lasts", self.lasts),
            Fact("reproduced", self.reproduced),
            Fact("same cause", count(self.alike, "more plan") if self.alike else ""),
            Fact("campaign", self.campaign),
        ]


def found_as(number: int, weakness: Weakness) -> Found:
    witness = "the baseline" if weakness.step == BASELINE else "plain load"
    return Found(
        label=f"{'Exposure' if weakness.is_exposure else 'Finding'} {number}",
        title=weakness.title or weakness.symptom,
        faults=list(weakness.faults) or [f"none: {witness} shows it"],
        lasts="after the fault, until the agents restart" if weakness.is_lasting else "",
        reproduced=_rate(weakness),
        alike=weakness.alike,
        campaign=weakness.campaign,
    )


def _rate(weakness: Weakness) -> str:
    if weakness.runs == 1 and not weakness.control:
        return f"seen in {weakness.step}"
    tasks = f" and {weakness.harmed} of {weakness.touched} tasks" if weakness.touched else ""
    return (
        f"in {weakness.shown} of {weakness.runs} runs{tasks}{', not in the control' * bool(weakness.control)}"
    )


def blocks(explored: Explored) -> Iterator[Block]:
    rows = []
    for site, cells in by_site(explored).items():
        states = Counter(map(state_of, cells))
        others = len(cells) - states["held"] - states["failed"] - states["left"]
        rows.append([site, *map(str, (len(cells), states["held"], states["failed"], states["left"], others))])
    if rows:
        yield Table(["site", "faults", "held", "failed", "left", "other"], rows)
    yield Paragraph(headline(explored))
