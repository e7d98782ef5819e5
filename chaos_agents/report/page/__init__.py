"""`report.html`: one file that needs no network. Every value is escaped, and a policy forbids all else."""

import base64
import hashlib
from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from chaos_agents.grading.grades import OUTCOMES
from chaos_agents.report import blocks, summary
from chaos_agents.report.analysis import Report
from chaos_agents.report.kinds import MEANINGS
from chaos_agents.report.page import charts
from chaos_agents.report.sections import explored, steps, tasks, weak_points
from chaos_agents.report.sections.catalog import present
from chaos_agents.report.stories import Story
from chaos_agents.report.text import printable

_HOME = Path(__file__).parent
# The other sections are bounded by their own limits, and the whole is to stay under 5 MB.
_BYTES_FOR_STORIES = 3_500_000


def _as_text(value: object) -> object:
    return printable(value) if type(value) is str else value


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader([_HOME, _HOME.parent / "sections"]),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": blocks.percent, "duration": blocks.duration, "number": "{:,}".format}
    environment.globals |= {
        "charts": charts,
        "explored": explored,
        "steps": steps,
        "tasks": tasks,
        "summary": summary,
        "weak_points": weak_points,
        "OUTCOMES": OUTCOMES,
        "MEANINGS": MEANINGS,
    }
    return environment


def write_page(path: Path, report: Report) -> None:
    script, result = (_HOME / "script.js").read_text(encoding="utf-8"), report.result
    told = _within_budget(report.tasks)
    pieces = (
        _templates()
        .get_template("page.html")
        .generate(
            result=result,
            analysis=result.analysis,
            sections=list(present(result, result.analysis)),
            told=sorted(told, key=lambda pair: (pair[0].label == "correct", pair[0].task)),
            told_stories={story.task: story for story, _ in told},
            numbers=report.numbers,
            style=Markup((_HOME / "style.css").read_text(encoding="utf-8")),
            script=Markup(script),
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.writelines(pieces)


def _within_budget(stories: list[Story]) -> list[tuple[Story, Markup]]:
    template, room = _templates().get_template("story.html"), _BYTES_FOR_STORIES
    told = []
    for story in stories:
        html = template.render(story=story)
        if (size := len(html.encode(errors="replace"))) <= room:
            told.append((story, Markup(html)))
            room -= size
    return told
