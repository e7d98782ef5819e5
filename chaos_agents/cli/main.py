"""The command line."""

import os
import sys
from importlib import metadata
from pathlib import Path
from typing import Annotated

import typer

from chaos_agents import demo as sales_demo
from chaos_agents.base.durations import format_duration
from chaos_agents.base.errors import BadInput, CannotRun
from chaos_agents.base.model import SETUP_VARIABLE, Model
from chaos_agents.checks.findings import count
from chaos_agents.cli import (
    explaining,
    game_day,
    library,
    scripted_model,
    searching,
    standalone,
    stdio,
    verifying,
)
from chaos_agents.cli.accepting import accept, conclude, load_accepted
from chaos_agents.cli.folders import own_folder
from chaos_agents.cli.help import CommandsByJob
from chaos_agents.cli.init import init
from chaos_agents.cli.local import run_locally
from chaos_agents.cli.options import Accepted, Local, Name, Namespace, Out, Yes
from chaos_agents.cli.output import BAD_INPUT, EXIT_CODES, complain, say, show
from chaos_agents.cli.running import Venue
from chaos_agents.cli.smoke import show_smoke, smoke_campaign
from chaos_agents.cli.variations import for_one_run, show_plan
from chaos_agents.report.folder import report_on, write_report
from chaos_agents.spec.accepted import AcceptedFindings
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.files import load_all, load_together
from chaos_agents.spec.local_agents import LocalAgents
from chaos_agents.stages.kubernetes.names import CONTROL_PORT
from chaos_agents.stages.local.attached import shared_secret

app = typer.Typer(
    cls=CommandsByJob,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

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
    with own_folder(out, f"demo-{version}") as folder:
        say(f"The {version} sales agents under {home / 'campaign.yaml'}")
        result = run_locally(campaign, agents, home, folder)
    code = show(result, folder, Venue(home / "hardened.yaml", None, None).options)
    if result.verdict != expected:
        complain(f"The {version} agents were meant to {expected}.")
        raise typer.Exit(code or EXIT_CODES["fail"])
    if not hardened:
        say("The fragile agents failed, as they should. Now try the same campaign with --hardened.")


@app.command()
def validate(files: Annotated[list[Path], typer.Argument(metavar="FILE...")]) -> None:
    """Report every mistake in campaigns and the other files that you write."""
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
        if spec.explore:
            budget = format_duration(spec.explore.budget.duration)
            return f"campaign {model.metadata.name} is valid: a baseline and a search of up to {budget}"
        return (
            f"campaign {model.metadata.name} is valid: a baseline and {count(len(spec.steps), 'step')},"
            f" {count(spec.task_count, 'task')}, {format_duration(round(spec.load_seconds, 1))} of load,"
            f" and up to {count(spec.limits.extra_tasks, 'extra task')} for each that is undecided"
        )
    if isinstance(model, LocalAgents):
        names = [process.name for process in model.processes] + [service.name for service in model.running]
        return f"LocalAgents is valid: {', '.join(names)}"
    if isinstance(model, AcceptedFindings):
        return f"it is valid, with {count(len(model.findings), 'accepted finding')}"
    return "the shim annotation is valid"


@app.command()
def run(
    campaign: Annotated[Path, typer.Argument(metavar="CAMPAIGN")],
    local: Local = None,
    namespace: Namespace = None,
    out: Out = None,
    smoke: Annotated[
        bool, typer.Option("--smoke", help="Send one task of each kind with no faults, and show all of it.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would be hit, with no task and no fault.")
    ] = False,
    yes: Yes = False,
    accepted: Accepted = None,
) -> None:
    """Run a campaign: on local processes with --local, or else in the cluster."""
    known = load_accepted(accepted)
    venue, loaded = Venue.load(campaign, local, namespace)
    loaded = for_one_run(smoke_campaign(loaded) if smoke else loaded, dry_run=dry_run, yes=yes)
    result, folder = venue.run(loaded, out)
    if loaded.spec.dry_run:
        code = show_plan(folder)
        # Without the flag, a `dryRun` that was left in the file must not pass for a run.
        raise typer.Exit(code if dry_run else EXIT_CODES["inconclusive"])
    raise typer.Exit(show_smoke(folder) if smoke else conclude(result, folder, venue.options, known))


@app.command()
def check(folder: Annotated[Path, typer.Argument(metavar="DIR")], accepted: Accepted = None) -> None:
    """Judge a stored run again, from its history alone."""
    known, report = load_accepted(accepted), report_on(folder)
    try:
        write_report(folder, report)
    except BadInput as error:
        complain(str(error))  # The verdict stands in a folder that is read-only.
    raise typer.Exit(conclude(report.result, folder, "", known))


@app.command()
def fetch(
    name: Name,
    namespace: Namespace = None,
    out: Out = None,
    number: Annotated[int | None, typer.Option("--run", metavar="N", help="An earlier run.")] = None,
) -> None:
    """Download the run of a campaign in the cluster, and show its result."""
    from chaos_agents.cli.cluster import fetch_run  # The Kubernetes client is slow to import.

    with own_folder(out, Path(name).name) as folder:
        result = fetch_run(name, namespace, folder, number)
    raise typer.Exit(show(result, folder, Venue(None, None, namespace).options))


app.command()(init)


@app.command()
def faults(name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None) -> None:
    """List the faults with an example each, or show the settings of one."""
    say("\n".join(library.description(name) if name else library.listing()))


@app.command()
def shim(
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="The agent's name in campaigns.")],
    route: Annotated[
        list[str] | None, typer.Option(metavar="NAME=URL", help="An upstream. Repeat it.")
    ] = None,
    agent_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="Where the agent listens on loopback.")
    ] = None,
    health: Annotated[str | None, typer.Option(metavar="PATH", help="The agent's health path.")] = None,
    config: Annotated[
        tuple[Path, Path] | None, typer.Option(metavar="SOURCE MIRROR", help="Mirror a config folder.")
    ] = None,
    host: Annotated[str, typer.Option(help="The address of the control and inbound ports.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(min=1, max=65_400, help="For control. Inbound is the next; routes start 10 higher.")
    ] = CONTROL_PORT,
) -> None:
    """Run a shim on its own, for a run to attach to. It obeys the secret in CHAOS_AGENTS_SECRET."""
    options = standalone.Options(agent, route or [], agent_port, health, config, host, port)
    setup, variables = standalone.plan_shim(options, shared_secret(os.environ))
    say("\n".join(standalone.directions(setup)))
    # A fresh process leaves the command line's imports behind.
    environment = {**os.environ, **variables, SETUP_VARIABLE: setup.to_json()}
    os.execve(sys.executable, [sys.executable, "-m", "chaos_agents.shim"], environment)


for command in (
    searching.explore,
    searching.replay,
    verifying.verify,
    scripted_model.model,
    accept,
    *explaining.COMMANDS,
    *game_day.COMMANDS,
):
    app.command()(command)
app.command("mcp-stdio")(stdio.mcp_stdio)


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
