"""Runs each bug's campaign on the affected side and on the mended one, or lets the search find what it can.

    python -m gallery [NAME...] [--explore [--mended]]

Exits 1 unless each affected side fails by the expected check, and each mended side passes.
"""

import argparse
import contextlib
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import yaml

from tests.support import servers

HOME = Path(__file__).parent
RUNS = Path("runs/gallery")
ENVIRONMENTS = HOME.parent / ".venv/gallery"
QUIET = ("CREWAI_DISABLE_TELEMETRY", "CREWAI_DISABLE_VERSION_CHECK", "OTEL_SDK_DISABLED")
# For each store: the route to it, its variable, what starts its server, and that server's package.
STORES = {
    "redis": ("queue", "REDIS_URL", servers.REDIS and servers.running_redis, "redis-server"),
    "postgres": ("db", "DATABASE_URL", servers.POSTGRES and servers.running_postgres, "postgresql"),
}


def python_of(environment: str) -> str:
    python, uv = ENVIRONMENTS / environment / "bin/python", [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, python.parents[1]], check=True)
    pins = HOME / f"environments/{environment}.txt"
    subprocess.run([*uv, "pip", "sync", "--compile-bytecode", "--python", python, pins], check=True)
    return str(python)


@contextlib.contextmanager
def store_of(case: dict) -> Iterator[str]:
    """The URL of a new and empty server, for a case that needs one."""
    if "store" not in case:
        yield ""
        return
    with STORES[case["store"]][2]() as server:
        yield server.url


def can_run(name: str, case: dict) -> bool:
    if "store" not in case:
        return True
    _, _, start, package = STORES[case["store"]]
    if not start:
        print(f"{name}: not run, since its server is not installed. Install {package}.", flush=True)
    return bool(start)


def local_agents(name: str, case: dict, side: dict, folder: Path, store_url: str) -> dict:
    variables = {
        "PYTHONPATH": str(HOME),
        "HOME": str(folder),
        "REMEDY": "yes" if "remedy" in side else "",
        "OPENAI_API_KEY": "unused",
        "OPENAI_BASE_URL": "$(services.model)/v1",
        "TILL_URL": "$(services.till)",
        **dict.fromkeys(QUIET, "true"),
    }
    routes = {"llm": "OPENAI_BASE_URL", "till": "TILL_URL"}
    model = ["-m", "chaos_agents", "model", "--port", "$(PORT)", "--script", str(HOME / "model.yaml")]
    others = [
        {"name": "model", "command": ["$(python)", *model]},
        {"name": "till", "command": ["$(python)", str(HOME / "till.py")]},
    ]
    if server := case.get("server"):
        variables["MCP_URL"], routes = "$(services.tools)/mcp/", {"tools": "MCP_URL"}
        others.append(
            {
                "name": "tools",
                "command": [python_of(server), str(HOME / "programs/mcp-stateless-leak.py"), "--sessions"],
            }
        )
    if store := case.get("store"):
        route, variable, _, _ = STORES[store]
        variables[variable], routes[route] = store_url, {"env": variable, "protocol": store}
    python = python_of(side["environment"])
    if worker := case.get("worker"):
        others.append(
            {
                "name": "worker",
                "labels": {"app": "agent"},
                "worker": True,
                "replicas": worker.get("replicas", 1),
                "command": [python, "-m", *worker["module"]],
                "env": variables | {"PYTHONPATH": os.pathsep.join(map(str, (HOME, HOME / "programs")))},
                "shim": {"routes": routes},
            }
        )
    agent = {
        "name": "agent",
        "labels": {"app": "agent"},
        "command": [python, str(HOME / f"programs/{name}.py")],
        "env": variables,
        "shim": {"health": "/healthz", "pythonProbe": True, "routes": routes},
    }
    return {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents", "processes": [agent, *others]}


def run(name: str, case: dict, side: str, *command: str) -> dict:
    folder = (RUNS / name / f"{side}-{command[0]}").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    agents, campaign = folder / "agents.yaml", HOME / f"campaigns/{case.get('campaign', name)}.yaml"
    (folder / "result.json").unlink(missing_ok=True)
    arguments = [sys.executable, "-m", "chaos_agents", *command, campaign, "--local", agents, "--out", folder]
    with store_of(case) as url:
        # Through JSON, so that what two processes share is written out and gets no YAML anchor.
        described = json.loads(json.dumps(local_agents(name, case, case[side], folder, url)))
        agents.write_text(yaml.safe_dump(described))
        done = subprocess.run(arguments, capture_output=True, text=True)
    (folder / "output.txt").write_text(done.stdout + done.stderr)
    if done.returncode == 2:
        sys.exit(done.stderr)
    return json.loads((folder / "result.json").read_bytes())


def both_sides(name: str, case: dict) -> bool:
    affected, mended = (run(name, case, side, "run") for side in ("affected", "mended"))
    for side, result in (("affected", affected), ("mended", mended)):
        first = next((finding["message"] for finding in result["findings"]), "")
        print(f"{name}, {', '.join(case[side].values())}: {result['verdict']}. {first}", flush=True)
    return affected["checks"].get(case["check"]) == "fail" and mended["verdict"] == "pass"


def explore(name: str, case: dict, side: str, budget: str) -> bool:
    result = run(name, case, side, "explore", "--budget", budget)
    explored = result.get("explored") or {}
    print(f"{name}, {', '.join(case[side].values())}: {result['verdict']}, plans {explored.get('plans')}")
    for weakness in explored.get("weaknesses", ()):
        print(f"  {weakness['symptom']}: {' + '.join(weakness['faults']) or 'with no fault'}", flush=True)
    return result["verdict"] != "inconclusive"


def main() -> int:
    cases = yaml.safe_load((HOME / "cases.yaml").read_bytes())
    parser = argparse.ArgumentParser("python -m gallery", description="Run the gallery of real bugs.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(cases)}")
    parser.add_argument(
        "--explore", action="store_true", help="search with no steps, also on current releases"
    )
    parser.add_argument("--mended", action="store_true", help="search the mended sides instead")
    parser.add_argument("--budget", default="60s", help="for each search")
    options = parser.parse_args()
    if unknown := set(options.names) - cases.keys():
        parser.error(f"there is no case {min(unknown)}; choose from {', '.join(cases)}")
    chosen = {name: cases[name] for name in options.names or cases}
    if options.explore:
        side = "mended" if options.mended else "affected"
        held = [
            can_run(name, case) and explore(name, case, side, options.budget)
            for name, case in chosen.items()
            if side in case
        ]
    else:
        held = [
            can_run(name, case) and both_sides(name, case)
            for name, case in chosen.items()
            if "mended" in case
        ]
    print(f"{sum(held)} of {len(held)} came out as they should. The reports are in {RUNS}.")
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())
