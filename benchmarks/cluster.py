"""Measures the operator in a cluster: arming 20 pods, five campaigns at once, and the end of orphaned faults.

    python -m benchmarks.cluster KUBECONFIG IMAGE

It needs what the cluster tests need, and installs the operator as they do. Exits 1 where a target is missed.
"""

import argparse
import contextlib
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from benchmarks.targets import Targets
from tests.support import doublers
from tests.support.cluster import Cluster, eventually
from tests.support.every_fault import UnderEveryFault

AGENTS = [f"agent-{letter}" for letter in "abcde"]
_WATCH_MEMORY = """
import os, psutil, select, sys
most = own = 0
while not select.select([sys.stdin], [], [], 0.1)[0]:
    try:
        sizes = [p.memory_info().rss for p in psutil.process_iter() if p.pid != os.getpid()]
    except psutil.Error:
        continue
    most, own = max(most, sum(sizes)), max(own, sizes[0])
print(own / 2**20, most / 2**20)
"""


def arming(cluster: Cluster, folder: Path) -> float:
    """The longest time from the end of one step until all 20 shims have confirmed the next."""
    campaign = doublers.doubling("wide", doublers.errors(repeat=5), agent=AGENTS[0])
    everyone = {"key": "app.kubernetes.io/name", "operator": "In", "values": AGENTS}
    campaign["spec"]["target"]["selector"] = {"matchExpressions": [everyone]}
    cluster.apply(campaign)
    run = cluster.command(folder / "wide", "fetch", "wide")
    starts, ends = run.events("cycleStarted")[1:], run.events("cycleEnded")
    assert [len(start["armed"]["httpError"]) for start in starts] == [20] * 5, run.output
    return max(start["at"] - end["at"] for start, end in zip(starts, ends, strict=False))


def overhead(cluster: Cluster) -> float:
    """From `kubectl apply` to the verdict, less 10.4 s of planned load."""
    began = time.monotonic()
    cluster.apply(doublers.doubling("timed", doublers.errors(duration="10s"), agent=AGENTS[0]))
    assert cluster.finished("timed")["verdict"] == "pass"
    return time.monotonic() - began - 10.4


def memory(cluster: Cluster, operator: Cluster, duration: str) -> list[float]:
    """The peak of the operator's process, and of that with the one that judges."""
    watch = ["kubectl", "-n", operator.namespace, "exec", "-i", "deploy/chaos-agents", "--", "python", "-c"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*watch, _WATCH_MEMORY], env=operator.environment, **pipes) as watching:
        for agent in AGENTS:
            cluster.apply(doublers.doubling(agent, doublers.errors(duration=duration), agent=agent))
        statuses = [cluster.finished(agent) for agent in AGENTS]
        peaks = [float(each) for each in watching.communicate(b"\n")[0].split()]
    assert all(status["verdict"] == "pass" for status in statuses), statuses
    assert all(one["startedAt"] < other["finishedAt"] for other, one in pairwise(statuses))
    cluster.kubectl("delete", "faultcampaigns", "--all")
    return peaks


def orphaned(cluster: Cluster, operator: Cluster) -> float:
    """From the moment that the operator falls silent until no fault shows on the agents."""
    operator.make_operator_killable()
    agents = UnderEveryFault(cluster)
    began = time.monotonic()
    with operator.operator_killed():
        eventually(lambda: not agents.troubles(), "every fault is undone")
        return time.monotonic() - began


def measure(operator: Cluster, folder: Path):
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(operator.scratch("wide"))
        doublers.opt_in(cluster)
        doublers.deploy(cluster, *AGENTS, replicas=4)
        yield "Arming a fault on 20 pods, s", arming(cluster, folder), 1
        yield "Wall time beyond the planned load, s", overhead(cluster), 10
        own, with_judge = memory(cluster, operator, "20s")
        yield "The operator with 5 campaigns, MiB", own, 300
        yield "The same with the process that judges, MiB", with_judge, 300
        yield (
            "The operator with 5 campaigns ten times as long, MiB",
            memory(cluster, operator, "200s")[0],
            300,
        )
    with operator.scratch("orphaned") as cluster:
        doublers.opt_in(cluster)
        yield "Until every fault has ended with the operator killed, s", orphaned(cluster, operator), 15


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure the operator in a cluster.")
    parser.add_argument("kubeconfig", help="of a cluster with no chaos-agents in it")
    parser.add_argument("image", help="NAME:TAG of an image that the cluster has")
    options, targets = parser.parse_args(), Targets()
    with (
        Cluster(options.kubeconfig, options.image).installed() as operator,
        tempfile.TemporaryDirectory() as folder,
    ):
        for what, figure, target in measure(operator, Path(folder)):
            targets.at_most(what, figure, target)
    return targets.exit_code


if __name__ == "__main__":
    sys.exit(main())
