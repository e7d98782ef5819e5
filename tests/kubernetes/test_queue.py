"""Which campaigns wait for which."""

import contextlib

import pytest

from chaos_agents.operator.call_graph import hosts_in
from chaos_agents.operator.run_queue import QueueEntry, RunQueue
from chaos_agents.spec.campaign import Target
from chaos_agents.stages.kubernetes.containers import Workload
from chaos_agents.stages.kubernetes.injection import inject
from chaos_agents.stages.kubernetes.manifests import Owner


def entry(namespace, app, service=None, calls=(), **more):
    """`calls` has the namespace and the app behind each Service that its agents call."""
    target = {"selector": {"matchLabels": {"app": app}}, "service": {"name": service or app}}
    callees = {theirs: (where, {"app": theirs}) for where, theirs in calls}
    owner = Owner(namespace, f"on-{app}", app)
    return QueueEntry(owner, Target.model_validate(target), [{"app": app}], callees=callees, **more)


def causes(*entries, most=9, asked=list):
    """What each waits for. `asked` gives the order in which they ask for their turn."""
    queue = RunQueue(most, 100)
    with contextlib.ExitStack() as line:
        for each in entries:
            line.enter_context(queue.enqueued(each))
        said = {each: queue.take(each) for each in asked(entries)}
    return [said[each] for each in entries]


@pytest.mark.parametrize("asked", [list, reversed])
def test_campaigns_on_the_same_pods_or_service_wait_and_others_do_not(asked):
    entries = entry("a", "x"), entry("a", "x", "t"), entry("a", "y", "x"), entry("a", "z"), entry("b", "x")
    waits = "It waits for the campaign on-x, which uses the same pods."
    assert causes(*entries, asked=asked) == ["", waits, waits, "", ""]


def test_a_latecomer_does_not_take_the_last_slot():
    entries = entry("a", "x"), entry("a", "x"), entry("a", "y"), entry("a", "z")
    assert list(map(bool, causes(*entries, most=2, asked=reversed))) == [False, True, False, True]


def test_each_namespace_has_its_own_slots():
    paused, second, other = causes(entry("a", "x", is_paused=True), entry("a", "y"), entry("b", "x"), most=1)
    assert (paused, "a namespace runs at most 1" in second, other) == ("", True, "")


async def test_each_namespace_has_its_own_blast_radius():
    queue = RunQueue(9, 1)
    await queue.radius("a").take("step", 1)
    assert (queue.radius("a").take_one_more(), queue.radius("b").take_one_more()) == (False, True)


def test_in_one_namespace_a_caller_and_its_callee_wait_for_each_other():
    def pair():
        return entry("a", "agent", calls=[("a", "tool")]), entry("a", "tool")

    assert causes(*pair()) == ["", "It waits for the campaign on-agent, which is on agents that call ours."]
    assert causes(*pair()[::-1]) == [
        "",
        "It waits for the campaign on-tool, which is on agents that ours call.",
    ]


def test_a_caller_cannot_hold_up_another_team_and_waits_neither_for_its_pause_nor_with_its_names():
    def caller():
        return entry("a", "agent", calls=[("b", "tool")])

    assert causes(caller(), entry("b", "tool")) == ["", ""]
    assert causes(entry("b", "tool", is_paused=True), caller()) == ["", ""]
    waits = "It waits for a campaign in another namespace, on agents that ours call."
    assert causes(entry("b", "tool"), caller()) == ["", waits]


def test_the_hosts_of_a_wired_pod_are_read_from_its_variables_and_routes():
    variables = {
        "TOOL_URL": "http://tool.team:8080/v1",
        "CACHE": "redis://:$(PASSWORD)@cache:6379",
        "BROKERS": "one:9092,two:9092",
        "DB_HOST": "db",
        "MODE": "fast",
        "NO_PROXY": "",
    }
    routes = "{tool: TOOL_URL, search: {host: search.team.svc}, audit: {env: AUDIT, default: 'http://audit'}}"
    agent = {"name": "agent", "env": [{"name": name, "value": value} for name, value in variables.items()]}
    pod = {
        "metadata": {"annotations": {"chaosagents.dev/shim": f"routes: {routes}"}},
        "spec": {"containers": [agent]},
    }
    found = hosts_in(inject(pod, Workload(image="image"), "CA"))
    assert found == {"tool.team", "cache", "one", "two", "db", "search.team.svc", "audit"}
