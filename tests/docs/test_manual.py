"""The manual's examples are valid, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
import textwrap

import pytest
import typer.main
import yaml

from chaos_agents.cli.main import app
from chaos_agents.faults.catalog import Inject
from chaos_agents.spec.campaign import CampaignSpec, FaultSpec, Step
from chaos_agents.spec.files import load_all, parse_campaign, parse_pod_wiring
from chaos_agents.spec.load import Task
from chaos_agents.spec.wiring import PodWiring
from tests.support.campaigns import ROOT, TASK, Run, campaign

PAGES = [
    *sorted(ROOT.glob("*.md")),
    ROOT / "gallery/README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("examples/*/README.md")),
    *ROOT.glob("loadtests/README.md"),
]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(page, language):
    found = re.findall(rf"^ *```{language}\n(.*?)^ *```", page.read_text(), re.MULTILINE | re.DOTALL)
    return list(map(textwrap.dedent, found))


def completed(fragment):
    """A whole campaign around part of a spec, a step, a fault or a task."""
    keys = fragment.keys()
    if keys <= CampaignSpec.field_names().keys():
        whole = campaign()
        whole["spec"] |= fragment
        for check in fragment.get("checks", {}).values():
            for name in (name for rule in check.get("rules", []) for name in rule.get("tasks", [])):
                whole["spec"]["load"]["tasks"].append(TASK | {"name": name})
        return whole
    if keys <= Step.field_names().keys():
        return campaign(steps=[{"name": "s", **({} if "duration" in keys else {"tasks": 1}), **fragment}])
    if keys <= FaultSpec.field_names().keys():
        return completed({"faults": [{"inject": {"hang": {}}, **fragment}]})
    assert keys <= Task.field_names().keys(), f"{list(keys)} is part of no known file"
    task = {"name": "t"} | ({} if keys & {"say", "turns"} else {"request": {}})
    task |= {"expect": [{"contains": "$(text)" if "casesFrom" in keys else "text"}]}
    return campaign(load={"tasks": [task | fragment]})


@each_page
def test_each_yaml_example_is_valid(page, tmp_path):
    for text in blocks(page, "yaml"):
        data = yaml.safe_load(text)
        if data.keys() & {"kind", "metadata"}:
            (tmp_path / "example.yaml").write_text(text)
            assert load_all(tmp_path / "example.yaml")
        elif data.keys() <= PodWiring.field_names().keys() and not isinstance(data.get("routes"), list):
            assert parse_pod_wiring(page.name, text)
        elif "custom" not in data.get("inject", {}):  # The tests of custom faults install that one.
            assert parse_campaign(page.name, completed(data))


@each_page
def test_each_command_has_the_options_that_it_is_shown_with(page):
    commands = typer.main.get_command(app).commands
    for line in re.findall(r"(?:^ *|`|bin/)chaos-agents ([a-z][^`#&\n]*)", page.read_text(), re.MULTILINE):
        name, *words = shlex.split(line.partition(" -- ")[0].rstrip("\\"))
        known = {option for parameter in commands[name].params for option in parameter.opts}
        assert {word for word in words if word.startswith("-")} <= known, line


@each_page
def test_each_link_leads_to_a_file_and_its_heading(page):
    for path, _, anchor in (
        link.partition("#") for link in re.findall(r"\]\((?!http)(\S+?)\)", page.read_text())
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_manual_names_every_fault():
    named = set(re.findall(r"`(\w+)`", (ROOT / "docs/faults.md").read_text()))
    assert set(Inject.field_names()) - named == {"custom"}


@pytest.mark.system
def test_the_readmes_campaign_catches_the_fragile_agents(tmp_path):
    (text,) = blocks(ROOT / "README.md", "yaml")
    (tmp_path / "sales.yaml").write_text(text)
    agents = ROOT / "chaos_agents/demo/fragile.yaml"
    run = Run.of(tmp_path / "out", "run", tmp_path / "sales.yaml", "--local", agents)
    assert run.code == 1 and ("answers", "wrong-region") in run.failures(), run.output


@pytest.mark.parametrize("page", ["kit.md", "probes.md"])
def test_the_python_examples_run(page, tmp_path):
    # The kit's second example is a whole service, which tests/kit/test_example.py runs.
    (example,) = (each for each in blocks(ROOT / "docs" / page, "python") if "FastAPI(" not in each)
    assert subprocess.run([sys.executable, "-c", example], cwd=tmp_path).returncode == 0


@pytest.mark.slow
def test_the_ladders_figures_are_those_measured():
    measured = subprocess.run(
        [sys.executable, "-m", "benchmarks.ladder"], cwd=ROOT, capture_output=True, text=True
    )
    *counted, _timed = measured.stdout.splitlines()
    assert (measured.returncode, "\n".join(counted) in (ROOT / "docs/kit.md").read_text()) == (0, True)
