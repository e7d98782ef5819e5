"""Keeps the operator's CA in its Secret, and tells the API server to trust it."""

import base64

from chaos_agents.control.certificates import Identity, new_authority
from chaos_agents.stages.kubernetes.api import Api, path_of, unchanged
from chaos_agents.stages.kubernetes.names import OPERATOR


async def load_or_create(api: Api, namespace: str, name: str = OPERATOR) -> Identity:
    """The chart makes the Secret empty, so the operator needs no right to any other."""
    path = path_of("secrets", namespace, name)
    secret = await api.get(path)
    if not secret.get("data"):
        made = new_authority()
        data = {"ca.crt": _encoded(made.certificate), "ca.key": _encoded(made.key)}
        secret = await api.patch(path, [unchanged(secret), {"op": "add", "path": "/data", "value": data}])
    return Identity(*(base64.b64decode(secret["data"][key]).decode() for key in ("ca.crt", "ca.key")))


async def publish(api: Api, authority: Identity) -> None:
    path, bundle = path_of("mutatingwebhookconfigurations", name=OPERATOR), _encoded(authority.certificate)
    if (await api.get(path))["webhooks"][0]["clientConfig"].get("caBundle") != bundle:
        await api.patch(path, [{"op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": bundle}])


def _encoded(text: str) -> str:
    return base64.b64encode(text.encode()).decode()
