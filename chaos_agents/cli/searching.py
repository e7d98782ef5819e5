"""The commands explore and replay."""

import itertools
import shutil
from pathlib import Path
from typing import Annotated, Any

import typer

from chaos_agents.base.errors import BadInput
from chaos_agents.checks.findings import count
from chaos_agents.cli import explaining, learning
from chaos_agents.cli.accepting import conclude, load_accepted
from chaos_agents.cli.options import Accepted, Local, Namespace, Out
from chaos_agents.cli.output import complain, show
from chaos_agents.cli.running import Venue
from chaos_agents.cli.variations import name_beside
from chaos_agents.learning.command import name_of
from chaos_agents.report.folder import judge_folder
from chaos_agents.search.again import STEP, task_again
from chaos_agents.spec.campaign import FaultCampaign
from chaos_agents.spec.files import parse_campaign


def explore(
    source: Annotated[list[str], typer.Argument(metavar="CAMPAIGN | -- COMMAND...")],
    curl: learning.Curls = None,
    local: Local = None,
    namespace: Namespace = None,
    out: Out = None,
    budget: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Such as 60s. Default: the campaign's, or 5m.")
    ] = None,
    stop_after: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=1000, help="End at this many findings.")
    ] = None,
    deadline: learning.Deadline = None,
    route: learning.Routes = None,
    worker: learning.Workers = None,
    accepted: Accepted = None,
) -> None:
    """Find the smallest sets of faults that break an agent, from its command and a request, or a campaign."""
    known = load_accepted(accepted)
    learning.seconds_in("--budget", budget)
    campaign = Path(source[0])
    is_campaign = len(source) == 1 and (campaign.suffix in (".yaml", ".yml") or not shutil.which(source[0]))
    if is_campaign and (curl or deadline or route):
        raise BadInput("--curl, --deadline and --route are for a command; add it, as in: -- python agent.py")
    if is_campaign and worker:
        raise BadInput(
            "--worker is for a command; with a campaign, add a process with `worker: true` to LocalAgents"
        )
    if not is_campaign:
        if local or namespace:
            raise BadInput(
                "--local and --namespace are for one campaign file; remove them to start a command"
            )
        name = name_of(source)
        stems = (f"{name}-{number}" if number > 1 else name for number in itertools.count(1))
        stem = next(each for each in stems if not any(map(Path.exists, learning.local_files(each))))
        learned = learning.learn_command(source, name, curl or [], route or [], deadline, worker or [])
        campaign, local = learning.write_local(learned, stem)
    venue, loaded = Venue.load(campaign, local, namespace)
    written = loaded.written()
    spec = written["spec"]
    settings = spec.setdefault("explore", {})
    if budget is not None:
        settings["budget"] = settings.get("budget", {}) | {"duration": budget}
    if stop_after:
        settings["stopAfter"] = stop_after
    if steps := spec.pop("steps", None):
        complain(
            f"The search chooses its own steps, so the campaign's {count(len(steps), 'step')} will not run."
        )
    if spec.get("checks", {}).pop("scores", None):
        complain("A search has no steps to score, so checks.scores is left out.")
    if spec.pop("schedule", None) or not loaded.spec.explore:
        written["metadata"]["name"] = name_beside(loaded, "explore")
    raise typer.Exit(conclude(*venue.run(_revised(loaded, campaign, written), out), venue.options, known))


def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    task: Annotated[str, typer.Argument(metavar="TASK", help="Its number, id, marker or trace id.")],
    local: Local = None,
    namespace: Namespace = None,
    out: Out = None,
) -> None:
    """Run one task of a stored run again, alone, with the faults that it met."""
    record, _ = judge_folder(folder)
    chosen, stored = explaining.find_task(record, task.strip()), folder / "campaign.yaml"
    venue, loaded = Venue.of_run(folder, record.start.stage, local, namespace)
    if not any(
        kind.name == chosen.sent.name and chosen.sent.case < max(1, len(kind.cases))
        for kind in loaded.spec.load.tasks
    ):
        raise BadInput(f"{stored}: it lacks the case of task {chosen.number}; restore the run's own file")
    steps = (*(step.written() for step in loaded.spec.steps), *record.added_steps)
    step = next((step for step in steps if step["name"] == chosen.sent.step), None)
    written, loose = task_again(loaded, record, chosen, step)
    written["metadata"]["name"] = name_beside(loaded, STEP)
    if loose:
        complain(
            f"These were not tied to the task, and may strike otherwise than they did: {', '.join(loose)}."
        )
    result, where = venue.run(_revised(loaded, stored, written), out)
    before = record.grade(chosen).outcome
    again, _ = judge_folder(where)
    for each in again.steps[STEP].load:
        explaining.trace(where, str(each.number))
        complain(f"Task {chosen.number} came out as {before}, and now as {again.grade(each).outcome}.")
    raise typer.Exit(show(result, where, venue.options))


def _revised(loaded: FaultCampaign, source: Path, written: dict[str, Any]) -> FaultCampaign:
    parse_campaign(str(source), written)  # For its account of any mistake.
    return loaded.revised(written)
