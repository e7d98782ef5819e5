"""The whole report as blocks, for the terminal and for Markdown."""

from collections import Counter
from collections.abc import Iterator

from chaos_agents.checks.findings import count
from chaos_agents.checks.judge import Result
from chaos_agents.report.analysis import Explained
from chaos_agents.report.blocks import Block, Fact, Facts, Paragraph, Title, listed
from chaos_agents.report.sections import explored
from chaos_agents.report.sections.catalog import present

_MOST_OBSTACLES = 12


def outcomes_of(result: Result) -> Counter[str]:
    return sum((Counter(step.tasks) for step in result.steps), Counter())


def headline(result: Explained) -> str:
    steps = [step for step in result.steps[1:] if step.ran]
    tasks = outcomes_of(result).total()
    if result.verdict == "inconclusive":
        return "Nothing is proven to have failed, and the run has not earned a pass."
    if result.verdict == "pass" and result.explored:
        return f"Nothing is confirmed to fail. {explored.headline(result.explored)}"
    if result.verdict == "pass":
        noted = listed([check for check in result.checks if result.notes_of(check)], 6)
        held = f"Every check held, over {count(len(steps), 'step')} with faults and {tasks:,} planned tasks."
        return f"{held} There are notes from {noted}." if noted else held
    points = [point for point in result.analysis.weak_points if point.fails] if result.analysis else []
    failed = sum(step.verdict == "fail" for step in steps)
    where = f"{failed} of {count(len(steps), 'step')} failed" if failed else "The run failed as a whole"
    if result.explored and (found := sum(not each.is_exposure for each in result.explored.weaknesses)):
        where = f"The search confirmed {count(found, 'finding')}"
    if not points:
        return f"{where}."
    kinds = list(dict.fromkeys(point.kind for point in points))
    silent = sum(point.is_silent for point in points)
    share = f", {'all' if silent == len(points) else silent} of them silent" if silent and points[1:] else ""
    return f"{where}, with {count(len(points), 'weak point')}{share}: {listed(kinds, 6)}."


def obstacles(result: Result) -> list[Fact]:
    """What kept the run, or some check, from a verdict."""
    open_ones = [finding for finding in result.findings if finding.verdict == "inconclusive"]
    facts = [Fact(" in ".join(filter(None, (each.check, each.step))), each.message) for each in open_ones]
    more = [Fact("more", f"{len(facts) - _MOST_OBSTACLES} are in result.json")]
    return facts if len(facts) <= _MOST_OBSTACLES else facts[:_MOST_OBSTACLES] + more


def summary(result: Explained) -> Iterator[Block]:
    yield Title(f"{result.campaign}: {result.verdict}", result.verdict)
    yield Paragraph(" ".join(filter(None, (headline(result), result.unexplained))))
    if facts := obstacles(result):
        yield Title("Undecided")
        yield Facts(facts)
    for section, data in present(result, result.analysis):
        if section.blocks:
            yield Title(section.title)
            yield from section.blocks(data)
