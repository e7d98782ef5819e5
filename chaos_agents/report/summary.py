"""The whole report as blocks, for the terminal and for Markdown."""

from collections import Counter
from collections.abc import Iterator

from chaos_agents.checks.findings import count
from chaos_agents.checks.judge import Result
from chaos_agents.report.analysis import Explained
from chaos_agents.report.blocks import Block, Fact, Facts, Paragraph, Title, listed
from chaos_agents.report.sections import explored, weak_points
from chaos_agents.report.sections.catalog import present

_MOST_OBSTACLES = 12


def outcomes_of(result: Result) -> Counter[str]:
    return sum((Counter(step.tasks) for step in result.steps), Counter())


def step_counts(result: Explained) -> dict[str, dict[str, int]]:
    """Every task of each step, as on the timeline and in the list of tasks."""
    counted = {step.name: step.all_tasks for step in result.analysis.steps} if result.analysis else {}
    return {step.name: counted.get(step.name, step.tasks) for step in result.steps}


def totals(result: Explained) -> Counter[str]:
    return sum(map(Counter, step_counts(result).values()), Counter())


def name_of(result: Explained, step: str) -> str:
    """A search's trial goes by the finding that it proves."""
    points = result.analysis.weak_points if result.analysis and step != result.steps[0].name else []
    return next((point.found.label for point in points if point.found and point.step == step), step)


def beyond_plan(result: Explained) -> int:
    return sum(sum(step.beyond_plan.values()) for step in result.analysis.steps) if result.analysis else 0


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
    points = [p for p in weak_points.told(result.analysis.weak_points) if p.fails] if result.analysis else []
    failed = sum(step.verdict == "fail" for step in steps)
    where = f"{failed} of {count(len(steps), 'step')} failed" if failed else "The run failed as a whole"
    if result.explored and (found := sum(not each.is_exposure for each in result.explored.weaknesses)):
        where = f"The search confirmed {count(found, 'finding')}"
    elif points:
        where += f", with {count(len(points), 'weak point')}"
    return f"{where}."


def first_step(result: Explained) -> tuple[str, str] | None:
    """The agent to fix first, and its weak point."""
    points = weak_points.told(result.analysis.weak_points) if result.analysis else []
    if worst := next((point for point in points if point.fails), None):
        return f"Fix {worst.to_fix} first." if worst.to_fix else "Start here.", worst.sentence
    return None


def obstacles(result: Result) -> list[Fact]:
    """What kept the run, or some check, from a verdict."""
    open_ones = [finding for finding in result.findings if finding.verdict == "inconclusive"]
    facts = [Fact(" in ".join(filter(None, (each.check, each.step))), each.message) for each in open_ones]
    more = [Fact("more", f"{len(facts) - _MOST_OBSTACLES} are in result.json")]
    return facts if len(facts) <= _MOST_OBSTACLES else facts[:_MOST_OBSTACLES] + more


def summary(result: Explained) -> Iterator[Block]:
    yield Title(f"{result.campaign}: {result.verdict}", result.verdict)
    yield Paragraph(
        " ".join(filter(None, (headline(result), *(first_step(result) or ()), result.unexplained)))
    )
    if facts := obstacles(result):
        yield Title("Undecided")
        yield Facts(facts)
    for section, data in present(result, result.analysis):
        if section.blocks:
            yield Title(section.title)
            yield from section.blocks(data)
