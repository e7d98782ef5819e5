"""The command line."""

import sys
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from chaos_agents import demo as sales_demo
from chaos_agents.base.durations import format_duration
from chaos_agents.base.errors import BadInput, CannotRun
from chaos_agents.base.model import Model
from chaos_agents.checks.findings import count
from chaos_agents.cli.folders import prepare_folder
from chaos_agents.cli.local import run_locally
from chaos_agents.cli.output import BAD_INPUT, EXIT_CODES, complain, say, show
from chaos_agents.report.folder import judge_folder, write_result
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.files import load_all, load_one, load_together
from chaos_agents.spec.local_agents import LocalAgents

app = typer.Typer(
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
)

Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The run's folder. Default: a new one in runs/.")
]
Namespace = Annotated[
    str | None, typer.Option("--namespace", "-n", help="Default: the campaign's, or the kubeconfig's.")
]

_MOST_MISTAKES = 100


def _show_version(asked: bool) -> None:
    if asked:
        say(metadata.version("chaos-agents-operator"))
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Chaos engineering for LLM agents. Exit codes: 0 pass, 1 fail, 2 bad input, 3 inconclusive."""


@app.command()
def demo(
    hardened: Annotated[bool, typer.Option("--hardened", help="Use the agents that survive.")] = False,
    out: Out = None,
) -> None:
    """Run the sales example on local processes. Exits 0 on the verdict that it sets out to show."""
    home = Path(sales_demo.__file__).parent
    version, expected = ("hardened", "pass") if hardened else ("fragile", "fail")
    campaign, agents = load_together(home / "campaign.yaml", home / f"{version}.yaml")
    folder = prepare_folder(out, f"demo-{version}")
    say(f"The {version} sales agents under {home / 'campaign.yaml'}")
    result = run_locally(campaign, agents, home, folder)
    code = show(result, folder)
    if result.verdict != expected:
        complain(f"The {version} agents were meant to {expected}.")
        raise typer.Exit(code or EXIT_CODES["fail"])
    if not hardened:
        say("The fragile agents failed, as they should. Now try the same campaign with --hardened.")


@app.command()
def validate(files: Annotated[list[Path], typer.Argument(metavar="FILE...")]) -> None:
    """Report every mistake in campaigns, LocalAgents files and pods' shim annotations."""
    mistakes: list[str] = []
    for file in files:
        try:
            for model in load_all(file):
                say(f"{file}: {_summary(model)}")
        except BadInput as error:
            mistakes += error.args
    if mistakes:
        raise BadInput(*mistakes)


def _summary(model: Model) -> str:
    if isinstance(model, FaultCampaign):
        spec = model.spec
        return (
            f"campaign {model.metadata.name} is valid: a baseline and {count(len(spec.steps), 'step')},"
            f" {count(spec.task_count, 'task')}, {format_duration(round(spec.load_seconds, 1))} of load"
        )
    if isinstance(model, LocalAgents):
        return f"LocalAgents is valid: {', '.join(process.name for process in model.processes)}"
    return "the shim annotation is valid"


@app.command()
def run(
    campaign: Annotated[Path, typer.Argument(metavar="CAMPAIGN")],
    local: Annotated[Path | None, typer.Option(metavar="AGENTS", help="A LocalAgents file.")] = None,
    namespace: Namespace = None,
    out: Out = None,
) -> None:
    """Run a campaign: on local processes with --local, or else in the cluster."""
    if local is None:
        from chaos_agents.cli.cluster import run_in_cluster  # The Kubernetes client is slow to import.

        loaded = load_one(campaign, FaultCampaign)
        raise typer.Exit(run_in_cluster(loaded, namespace, prepare_folder(out, loaded.metadata.name)))
    if namespace:
        raise BadInput("--namespace is for a cluster and --local is for this machine; keep one")
    loaded, agents = load_together(campaign, local)
    folder = prepare_folder(out, loaded.metadata.name)
    raise typer.Exit(show(run_locally(loaded, agents, local.parent, folder), folder))


@app.command()
def check(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Judge a stored run again, from its history alone."""
    _, result = judge_folder(folder)
    code = show(result, folder)
    try:
        write_result(folder, result)
    except BadInput as error:
        complain(str(error))  # The verdict stands in a folder that is read-only.
    raise typer.Exit(code)


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(metavar="NAME")], namespace: Namespace = None, out: Out = None
) -> None:
    """Download the run of a campaign in the cluster, and show its result."""
    from chaos_agents.cli.cluster import fetch_run  # The Kubernetes client is slow to import.

    raise typer.Exit(fetch_run(name, namespace, prepare_folder(out, Path(name).name)))


def main() -> None:
    try:
        app(prog_name="chaos-agents")
    except BadInput as error:
        more = len(error.args) - _MOST_MISTAKES
        complain("\n".join([*error.args[:_MOST_MISTAKES], *([f"... and {more} more"] if more > 0 else [])]))
        sys.exit(BAD_INPUT)
    except CannotRun as cause:
        complain(str(cause))
        sys.exit(EXIT_CODES["inconclusive"])
