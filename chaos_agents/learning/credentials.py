"""Takes the credentials out of requests, so that the campaign only names them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from chaos_agents.base.credentials import SCHEME, is_credential, secrets_under
from chaos_agents.base.errors import BadInput
from chaos_agents.learning import shell
from chaos_agents.learning.requests import Request, Written

_SHORTEST_TO_RECOGNISE = 4


class Credentials(NamedTuple):
    headers_from: list[Written]
    unexported: dict[str, str]
    """The values that no variable holds yet, by the variable that is to."""


def variable_for(*words: str) -> str:
    return re.sub(r"^(?=\d)|[^A-Z0-9]+", "_", "_".join(words).upper())


def take_credentials(requests: Sequence[Request], agent: str, environment: Mapping[str, str]) -> Credentials:
    """A value that is still a variable's name stays, since an earlier reply may give it."""
    values: dict[str, str] = {}
    for request in requests:
        for name, value in list(request.headers.items()):
            if _is_secret(name, value) and not shell.UNSET.search(value):
                value = request.headers.pop(name).replace("$$(", "$(")
                if values.setdefault(name, value) != value:
                    raise BadInput(
                        f"{request.label}: its {name} header differs from an earlier one, and a campaign has"
                        " one for all its requests; use the same"
                    )
    found = Credentials([], {})
    for name, value in values.items():
        prefix = scheme[0] if (scheme := SCHEME.match(value)) else ""
        secret = value.removeprefix(prefix)
        holders = [each for each, held in environment.items() if held.strip() == secret]
        holders = sorted(holders, key=is_credential) if len(secret) >= _SHORTEST_TO_RECOGNISE else []
        variable = (
            holders[-1] if holders else variable_for(agent, "token" if prefix else name.removeprefix("X-"))
        )
        if not holders:
            found.unexported[variable] = secret
        found.headers_from.append({"name": name, **({"prefix": prefix} if prefix else {}), "env": variable})
    return found


def _is_secret(name: str, value: str) -> bool:
    if name == "Idempotency-Key" or name == "X-Idempotency-Key":
        return False
    return is_credential(name) or bool(re.search(r"(?i)auth|token|key$", name) or secrets_under(name, value))
