"""What a .env file sets. An agent may load it, but only for variables that it is not given."""

from collections.abc import Mapping
from pathlib import Path

from chaos_agents.base.errors import CannotRun
from chaos_agents.spec.wiring import Route, Wiring, host_of


def read_dotenv(folder: Path) -> dict[str, str]:
    """The nearest one, in the folder or above it, as loaders search."""
    path = next((each / ".env" for each in (folder, *folder.parents) if (each / ".env").is_file()), None)
    if path is None:
        return {}
    from dotenv import dotenv_values  # Most runs never need it, and imports are most of their start.

    try:
        values = dotenv_values(path, encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError):
        return {}  # Then the agent cannot load it either.
    return {name: value for name, value in values.items() if value}


def leave_unset_alone(
    agent: str, wiring: Wiring, given: Mapping[str, str], dotenv: Mapping[str, str]
) -> Wiring:
    """Turns a route whose variable is not given into one by host, unless its `default` says what to give.

    Setting the variable would hide what the agent loads by itself, and send its calls to another party.
    """
    routes = dict(wiring.routes)
    for name, route in wiring.routes.items():
        if not route.env or route.env in given or (route.default and route.env not in dotenv):
            continue
        if route.protocol == "http" and (host := host_of(dotenv.get(route.env) or route.fallback or "")):
            routes[name] = Route(host=host)
        elif route.env in dotenv:
            raise CannotRun(
                f"The route {name} of {agent} would replace the {route.env} of .env, which the agent may or "
                "may not load; set it under `env`, or export it."
            )
    return wiring.model_copy(update={"routes": routes})
