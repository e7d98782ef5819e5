"""Searches on the matrix's agent."""

from tests.matrix import defects
from tests.support.campaigns import Run, write


def search_for(defect, seed=0, **explore):
    """The campaign of a planted defect, with no word of the step that provokes it."""
    plan = defect.campaign(seed)
    plan["spec"] |= {"steps": [], "explore": {"budget": {"duration": "4m"}, **explore}}
    return plan


def weaknesses(run):
    return run.result["explored"].get("weaknesses", [])


def assert_each_reproduces(run, agents):
    for weakness in weaknesses(run):
        file = run.folder / weakness["campaign"]
        again = Run.of(run.folder.parent / file.stem, "run", file, "--local", agents)
        assert weakness["check"] in {check for check, _ in again.failures()}, (weakness, again.output)


def explore(folder, plan, defect="", replicas=1):
    agents = write(folder / "local.yaml", defects.agents(defect, replicas))
    return Run.of(folder / "out", "explore", write(folder / "campaign.yaml", plan), "--local", agents), agents
