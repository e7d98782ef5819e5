"""Measures the operator in a cluster: arming, time beyond the load, memory, and the end of orphaned faults.

    python -m benchmarks.cluster KUBECONFIG IMAGE [--only PART] [--campaigns 10] [--mebibytes 1024]
        [--seconds 20]

It needs what the cluster tests need, and installs the operator as they do. Exits 1 where a target is missed.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.targets import Targets
from tests.support import doublers
from tests.support.cluster import PATIENCE, Cluster, eventually
from tests.support.every_fault import UnderEveryFault

AGENTS = [f"agent-{letter}" for letter in "abcde"]
_PARTS = ["time", "many", "large", "soak", "orphaned"]
# It prints until the runner's exit ends the container, so its last line covers judging and the report.
_FOLLOW_PEAK = """
import psutil, re, time
(runner,) = [each for each in psutil.process_iter() if each.cmdline()[-1:] == ["chaos_agents.runner"]]
while True:
    print(re.search(r"VmHWM:\\s*(\\d+)", open(f"/proc/{runner.pid}/status").read())[1], flush=True)
    time.sleep(0.02)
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


def memory_with_many(operator: Cluster, campaigns: int) -> float:
    """The operator's peak with this many campaigns under load at once, and through their verdicts."""
    names = [f"agent-{number}" for number in range(campaigns)]
    # With the chart's requests, a node of 2 cores has room for only six campaigns.
    small = {f"{part}.resources.requests.cpu": "10m" for part in ("shim", "runner", "load")}
    with operator.with_values(small), operator.scratch("many") as cluster:
        doublers.opt_in(cluster)
        doublers.deploy(cluster, *names, replicas=1)
        for name in names:
            cluster.apply(doublers.outage(name, agent=name))
        for name in names:
            cluster.status_when(name, lambda status: status.get("fired"))
        time.sleep(20)
        assert all(cluster.status(name)["phase"] == "Running" for name in names)
        cluster.kubectl("annotate", "faultcampaigns", "--all", "chaosagents.dev/stop=true")
        assert all(cluster.finished(name)["checks"] for name in names)
        return operator.operator_memory()


def runner_peak(cluster: Cluster, name: str, seconds: float) -> float:
    """In MiB, through a run of about this length and its verdict."""
    follow = ("exec", cluster.pod_of_run(name, "runner"), "--", "python", "-c", _FOLLOW_PEAK)
    peaks = cluster.call("kubectl", *follow, check=False, timeout=2 * seconds + PATIENCE).stdout.split()
    status = cluster.finished(name)
    assert (status["phase"], bool(status["checks"])) == ("Completed", True), status
    return max(map(int, peaks)) / 1024


def memory_after_large_run(operator: Cluster, mebibytes: int) -> tuple[float, float, float]:
    """The size of the stored run, and the peaks of the operator and the runner."""
    with (
        operator.scratch("large") as cluster,
        operator.with_values({"runs.quota": f"{2 * mebibytes + 64}Mi"}),
    ):
        doublers.opt_in(cluster)
        doublers.deploy(cluster)
        cluster.apply(doublers.bulky("large", mebibytes))
        runner = runner_peak(cluster, "large", mebibytes)
        folder = f"/runs/{cluster.get('faultcampaign/large')['metadata']['uid']}"
        size = operator.kubectl("exec", "deploy/chaos-agents", "--", "du", "-sm", folder).split()[0]
        return float(size), operator.operator_memory(), runner


def memory_in_soak(cluster: Cluster, seconds: int) -> float:
    """The runner's peak with one step of this length, at 20 tasks a second."""
    name = f"soak-{seconds}"
    step = {"name": "errors", "duration": f"{seconds}s", "faults": [doublers.ERRORS | {"probability": 0.3}]}
    cluster.apply(doublers.doubling(name, step, load={"rate": 20}))
    return runner_peak(cluster, name, seconds)


def orphaned(cluster: Cluster, operator: Cluster) -> float:
    """From the moment that the operator falls silent until no fault shows on the agents."""
    operator.make_operator_killable()
    agents = UnderEveryFault(cluster)
    began = time.monotonic()
    with operator.operator_killed():
        eventually(lambda: not agents.troubles(), "every fault is undone")
        return time.monotonic() - began


def measure(operator: Cluster, folder: Path, options: argparse.Namespace):
    parts, mebibytes, campaigns = options.only or _PARTS, options.mebibytes, options.campaigns
    if "time" in parts:
        with operator.scratch("wide") as cluster:
            doublers.opt_in(cluster)
            doublers.deploy(cluster, *AGENTS, replicas=4)
            yield "Arming a fault on 20 pods, s", arming(cluster, folder), 1
            yield "Wall time beyond the planned load, s", overhead(cluster), 15
    if "many" in parts:
        yield (
            f"The operator with {campaigns} campaigns at once, MiB",
            memory_with_many(operator, campaigns),
            150,
        )
    if "large" in parts:
        size, peak, runner = memory_after_large_run(operator, mebibytes)
        assert size >= mebibytes, f"the run has only {size} MiB"
        yield f"The operator through a run of {size:,.0f} MiB, MiB", peak, 150
        yield "Its runner, against the chart's limit, MiB", runner, 2048
    if "soak" in parts:
        with operator.scratch("soak") as cluster:
            doublers.opt_in(cluster)
            doublers.deploy(cluster)
            usual, soaked = (memory_in_soak(cluster, times * options.seconds) for times in (1, 10))
            yield f"A runner in a soak ten times as long, of the usual {usual:.0f} MiB", soaked / usual, 1.1
    if "orphaned" in parts:
        with operator.scratch("orphaned") as cluster:
            doublers.opt_in(cluster)
            yield "Until every fault has ended with the operator killed, s", orphaned(cluster, operator), 15


def main() -> int:
    parser = argparse.ArgumentParser(description="Measure the operator in a cluster.")
    parser.add_argument("kubeconfig", help="of a cluster with no chaos-agents in it")
    parser.add_argument("image", help="NAME:TAG of an image that the cluster has")
    parser.add_argument("--only", action="append", choices=_PARTS, help="default: all")
    parser.add_argument("--mebibytes", type=int, default=1024, help="the size of the large run")
    parser.add_argument("--campaigns", type=int, default=10, help="how many run at once")
    parser.add_argument("--seconds", type=int, default=20, help="a tenth of the soak's length")
    options, targets = parser.parse_args(), Targets()
    with (
        Cluster(options.kubeconfig, options.image).installed() as operator,
        tempfile.TemporaryDirectory() as folder,
    ):
        for what, figure, target in measure(operator, Path(folder), options):
            targets.at_most(what, figure, target)
    return targets.exit_code


if __name__ == "__main__":
    sys.exit(main())
