"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

Name = Annotated[str, typer.Argument(metavar="NAME", help="A campaign in the cluster.")]
Local = Annotated[Path | None, typer.Option(metavar="AGENTS", help="A LocalAgents file.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The run's folder. Default: a new one in runs/.")
]
Namespace = Annotated[
    str | None, typer.Option("--namespace", "-n", help="Default: the campaign's, or the kubeconfig's.")
]
Yes = Annotated[bool, typer.Option("--yes", help="Give every step its go-ahead.")]
Only = Annotated[
    list[str] | None, typer.Option(metavar="FINDING", help="A finding's number, or a step's name. Repeat it.")
]
Accepted = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Accepted findings, which do not count as failures.")
]
OperatorNamespace = Annotated[str, typer.Option(metavar="NAMESPACE", help="Where the operator runs.")]
