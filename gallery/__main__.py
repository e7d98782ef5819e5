"""Runs each bug's campaign on the affected side and on the mended one, or lets the search find what it can.

    python -m gallery [NAME...] [--explore]

Exits 1 unless each affected side fails by the expected check, and each mended side passes.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import yaml

HOME = Path(__file__).parent
RUNS = Path("runs/gallery")
ENVIRONMENTS = HOME.parent / ".venv/gallery"
QUIET = ("CREWAI_DISABLE_TELEMETRY", "CREWAI_DISABLE_VERSION_CHECK", "OTEL_SDK_DISABLED")


def python_of(environment: str) -> str:
    python, uv = ENVIRONMENTS / environment / "bin/python", [sys.executable, "-m", "uv", "--quiet"]
    if not python.exists():
        subprocess.run([*uv, "venv", "--python", sys.executable, python.parents[1]], check=True)
    pins = HOME / f"environments/{environment}.txt"
    subprocess.run([*uv, "pip", "sync", "--compile-bytecode", "--python", python, pins], check=True)
    return str(python)


def local_agents(name: str, case: dict, side: dict, folder: Path) -> dict:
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
    agent = {
        "name": "agent",
        "labels": {"app": "agent"},
        "command": [python_of(side["environment"]), str(HOME / f"programs/{name}.py")],
        "env": variables,
        "shim": {"health": "/healthz", "pythonProbe": True, "routes": routes},
    }
    return {"apiVersion": "chaosagents.dev/v1alpha1", "kind": "LocalAgents", "processes": [agent, *others]}


def run(name: str, case: dict, side: str, *command: str) -> dict:
    folder = (RUNS / name / f"{side}-{command[0]}").absolute()
    folder.mkdir(parents=True, exist_ok=True)
    agents, campaign = folder / "agents.yaml", HOME / f"campaigns/{case.get('campaign', name)}.yaml"
    agents.write_text(yaml.safe_dump(local_agents(name, case, case[side], folder)))
    (folder / "result.json").unlink(missing_ok=True)
    arguments = [*command, campaign, "--local", agents, "--out", folder]
    done = subprocess.run([sys.executable, "-m", "chaos_agents", *arguments], capture_output=True, text=True)
    if done.returncode == 2:
        sys.exit(done.stderr)
    return json.loads((folder / "result.json").read_bytes())


def both_sides(name: str, case: dict) -> bool:
    affected, mended = (run(name, case, side, "run") for side in ("affected", "mended"))
    for side, result in (("affected", affected), ("mended", mended)):
        first = next((finding["message"] for finding in result["findings"]), "")
        print(f"{name}, {', '.join(case[side].values())}: {result['verdict']}. {first}", flush=True)
    return affected["checks"].get(case["check"]) == "fail" and mended["verdict"] == "pass"


def explore(name: str, case: dict, budget: str) -> bool:
    result = run(name, case, "affected", "explore", "--budget", budget)
    explored = result.get("explored") or {}
    print(f"{name}, {case['affected']['environment']}: {result['verdict']}, plans {explored.get('plans')}")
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
    parser.add_argument("--budget", default="60s", help="for each search")
    options = parser.parse_args()
    if unknown := set(options.names) - cases.keys():
        parser.error(f"there is no case {min(unknown)}; choose from {', '.join(cases)}")
    chosen = {name: cases[name] for name in options.names or cases}
    if options.explore:
        held = [explore(name, case, options.budget) for name, case in chosen.items()]
    else:
        held = [both_sides(name, case) for name, case in chosen.items() if "mended" in case]
    print(f"{sum(held)} of {len(held)} came out as they should. The reports are in {RUNS}.")
    return int(not all(held))


if __name__ == "__main__":
    sys.exit(main())
