"""Asks the API server whether the bearer of a token may read /metrics, as kube-rbac-proxy does."""

import asyncio

from aiohttp import web

from chaos_agents.stages.kubernetes.api import Api, ApiError, path_of
from chaos_agents.stages.kubernetes.names import Manifest

PATH = "/metrics"


class Scrapers:
    def __init__(self, api: Api) -> None:
        self._api = api
        # Any pod can send tokens, and must not be able to flood the API server through us.
        self._few_at_a_time = asyncio.Semaphore(2)

    async def check(self, request: web.Request) -> None:
        """Raises the HTTP error for a request that may not read the metrics."""
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        is_given = scheme.lower() == "bearer" and token and token.isascii()
        who = await self._review("authentication", "TokenReview", {"token": token}) if is_given else {}
        if not who.get("authenticated"):
            raise web.HTTPUnauthorized(
                text="Send a service account's token.", headers={"WWW-Authenticate": "Bearer"}
            )
        user = who["user"]
        asked = {key: user[key] for key in ("uid", "groups", "extra") if key in user}
        asked |= {"user": user["username"], "nonResourceAttributes": {"path": PATH, "verb": "get"}}
        if not (await self._review("authorization", "SubjectAccessReview", asked))["allowed"]:
            raise web.HTTPForbidden(text="Bind the ClusterRole chaos-agents-metrics to this account.")

    async def _review(self, group: str, kind: str, spec: Manifest) -> Manifest:
        review = {"apiVersion": f"{group}.k8s.io/v1", "kind": kind, "spec": spec}
        try:
            async with self._few_at_a_time:
                return dict((await self._api.create(path_of(f"{kind.lower()}s"), review))["status"])
        except ApiError:
            raise web.HTTPServiceUnavailable(text="The API server could not check the token.") from None
