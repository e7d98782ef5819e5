"""Searches on the matrix's agent and on the demo."""

import yaml

from tests.matrix import defects
from tests.support.campaigns import ROOT, Run, write

DEMO = ROOT / "chaos_agents/demo"
ON_INSTANCES = {"kill", "retire", "badConfig"}
# Scores are set for steps, and a search has none.
ON_CALLS = [
    defect
    for defect in defects.DEFECTS
    if defect.check != "scores"
    and not ON_INSTANCES & {kind for f in defect.step["faults"] for kind in f["inject"]}
]


def search_for(defect, seed=0, **explore):
    """The campaign of a planted defect, with no word of the step that provokes it."""
    plan = defect.campaign(seed)
    plan["spec"] |= {"steps": [], "explore": {"budget": {"duration": "4m"}, **explore}}
    return plan


def findings_until(defect):
    """An agent that does not retry, or retries for ever, shows that first."""
    return 2 if defect.check == "conduct" and defect.also else 1


def search_of_demo(seed, **explore):
    plan = yaml.safe_load((DEMO / "campaign.yaml").read_text())
    plan["spec"] |= {"seed": seed, "steps": [], "explore": explore}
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
