"""`chaos-agents model`: serves the scripted model."""

from pathlib import Path
from typing import Annotated

import typer
from aiohttp import web

from chaos_agents.base.errors import BadInput
from chaos_agents.cli.output import say
from chaos_agents.scripted.script import Script
from chaos_agents.scripted.server import application
from chaos_agents.spec.files import load_script


def model(
    port: Annotated[int, typer.Option(min=1, max=65535, help="Where it listens.")] = 8090,
    host: Annotated[str, typer.Option(help="The address that it listens on.")] = "127.0.0.1",
    script: Annotated[Path | None, typer.Option(metavar="FILE", help="What it calls and says.")] = None,
) -> None:
    """Serve a scripted model that needs no key, in every wire format."""
    app = application(load_script(script) if script else Script())
    ready = f"The scripted model listens at http://{host}:{port}. OpenAI's SDKs need /v1 after that."
    try:
        web.run_app(
            app, host=host, port=port, access_log=None, shutdown_timeout=1, print=lambda _: say(ready)
        )
    except OSError as error:
        raise BadInput(f"{host}:{port}: {error.strerror}; choose another --port or --host") from None
