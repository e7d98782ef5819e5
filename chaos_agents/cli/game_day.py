"""The commands that steer a campaign in a cluster. Each does what one kubectl command could."""

from typing import Annotated

import typer

from chaos_agents.cli.options import Name, Namespace, OperatorNamespace
from chaos_agents.cli.output import EXIT_CODES
from chaos_agents.stages.kubernetes.names import OPERATOR

# The Kubernetes client is slow to import, so each command imports it for itself.


def stop(name: Name, namespace: Namespace = None) -> None:
    """Undo a campaign's faults and end its run, which is judged and kept."""
    from chaos_agents.cli import requests

    requests.stop(name, namespace)


def pause(name: Name, namespace: Namespace = None) -> None:
    """Hold a campaign with no fault on. Its schedule is suspended too."""
    from chaos_agents.cli import requests

    requests.pause(name, namespace)


def resume(name: Name, namespace: Namespace = None) -> None:
    """Let a paused campaign go on where it was."""
    from chaos_agents.cli import requests

    requests.resume(name, namespace)


def approve(
    name: Name, step: Annotated[str, typer.Argument(metavar="STEP")], namespace: Namespace = None
) -> None:
    """Give a step of the current run its go-ahead."""
    from chaos_agents.cli import requests

    requests.approve(name, step, namespace)


def again(name: Name, namespace: Namespace = None) -> None:
    """Start a new run of a campaign, and keep the earlier ones."""
    from chaos_agents.cli import requests

    requests.again(name, namespace)


def watch(name: Name, namespace: Namespace = None) -> None:
    """Show a campaign's step, outcomes and faults until its run ends. Ctrl-C leaves it running."""
    from chaos_agents.cli.cluster import watch_run

    raise typer.Exit(watch_run(name, namespace))


def halt(
    lift: Annotated[bool, typer.Option("--lift", help="Let campaigns run again.")] = False,
    operator_namespace: OperatorNamespace = OPERATOR,
) -> None:
    """Stop every campaign in the cluster, and let none start."""
    from chaos_agents.cli import requests

    requests.halt(operator_namespace, lift=lift)


def doctor(
    pod: Annotated[str | None, typer.Argument(metavar="[POD]")] = None,
    namespace: Namespace = None,
    operator_namespace: OperatorNamespace = OPERATOR,
) -> None:
    """Say why a namespace or a pod is not ready for a campaign, and what to do."""
    from chaos_agents.cli.doctor import examine

    raise typer.Exit(EXIT_CODES["pass" if examine(pod, namespace, operator_namespace) else "inconclusive"])


COMMANDS = (watch, stop, pause, resume, approve, again, halt, doctor)
