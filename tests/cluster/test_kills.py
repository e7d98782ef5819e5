"""Whichever process is killed, at whatever moment: no fault is left after 15 s, and no Job or Service stays.

CHAOS_AGENTS_TEST_SEEDS chooses the seeds, as in `10-19`.
"""

import os
import random
import time

import pytest

from tests.support import doublers
from tests.support.cluster import eventually

pytestmark = [pytest.mark.cluster, pytest.mark.slow]

VICTIMS = ("operator", "runner", "load", "shim", "agent")
PROMISED_SECONDS = 15
ASK_THE_TOOL = """
import os, urllib.request
urllib.request.urlopen(os.environ["TOOL_URL"] + "/double", b'{"number": 4}', timeout=5)
"""
FIRST, _, LAST = os.environ.get("CHAOS_AGENTS_TEST_SEEDS", "0-49").partition("-")
SEEDS = range(int(FIRST), int(LAST or FIRST) + 1)


@pytest.fixture(scope="module")
def agents(operator):
    operator.make_operator_killable()
    with operator.scratch("kills") as cluster:
        doublers.opt_in(cluster)
        doublers.deploy(cluster)
        # A port's number makes each run create a twin Service.
        cluster.kubectl(
            "patch", "service/agent", "-p", '{"spec": {"ports": [{"port": 8080, "targetPort": 8080}]}}'
        )
        yield cluster


def kill(victim, agents, operator):
    """Gives a way to replace a pod that would otherwise start ever more slowly, after each of its crashes."""
    if victim == "operator":
        assert operator.signal("deploy/chaos-agents", "chaos_agents.operator")
        return lambda: operator.kubectl("delete", "pods", "-l", "app.kubernetes.io/component=operator")
    if victim in ("runner", "load"):
        # The load is PID 1, so no SIGKILL from inside its pod reaches it. It crashes on SIGINT.
        name = "SIGKILL" if victim == "runner" else "SIGINT"
        assert agents.signal(agents.pod_of_run("outage", victim), f"chaos_agents.{victim}", name)
        return lambda: None
    pod = min(doublers.names_of(agents))
    program = "chaos_agents.shim" if victim == "shim" else "class Handler"
    assert agents.signal(pod, program, container="agent")
    # The run outlives these two, and so do its faults, until someone ends it.
    agents.kubectl("annotate", "faultcampaign/outage", "chaosagents.dev/stop=true")
    return lambda: agents.kubectl("delete", "pod", pod)


def has_fault(agents):
    """Asks the tool from each agent's container. A shim or an agent that is down gives no status."""
    asking = ("-c", "agent", "--", "python", "-c", ASK_THE_TOOL)
    replies = (agents.call("kubectl", "exec", pod, *asking, check=False) for pod in doublers.names_of(agents))
    return any("HTTP Error 503" in reply.stderr for reply in replies)


def wait_for_moment(agents, chance):
    """Waits until a random time after the runner's start or its first fault, and gives the run's message.

    Most count from the fault, since on a slow node the start alone outlasts the delay.
    """
    agents.pod_of_run("outage", "runner")
    if chance.random() < 0.7:
        agents.status_when("outage", lambda status: status.get("fired"))
    time.sleep(chance.uniform(0, 6))
    return agents.status("outage")["message"]


def test_the_fault_shows_while_nothing_is_killed(agents):
    doublers.begin_outage(agents)
    assert has_fault(agents)
    assert "service/" in agents.leftovers()
    agents.kubectl("delete", "faultcampaign/outage")
    doublers.wait_until_clean(agents)


@pytest.mark.parametrize("seed", SEEDS, ids=lambda seed: f"{seed}-{VICTIMS[seed % len(VICTIMS)]}")
def test_a_kill_leaves_nothing_behind(agents, operator, seed):
    operator.wait_until_whole()
    agents.wait_until_whole()
    agents.kubectl("delete", "faultcampaigns", "--all")
    agents.apply(doublers.doubling("outage", doublers.errors("brief"), doublers.errors("down", "10m")))
    moment = wait_for_moment(agents, random.Random(seed))
    replace = kill(VICTIMS[seed % len(VICTIMS)], agents, operator)
    killed = time.monotonic()
    try:
        while True:
            asked = time.monotonic() - killed
            if not has_fault(agents):
                break
            assert asked < PROMISED_SECONDS, f"killed at `{moment}`, a fault was on after {asked:.0f} s"
        print(f"seed {seed}: killed at `{moment}`, no fault after {asked:.1f} s")
        status = agents.finished("outage")
        assert (status["verdict"] != "pass", has_fault(agents)) == (True, False), status
        eventually(lambda: not agents.leftovers(), "the run's Jobs and Services are gone")
    finally:
        replace()
