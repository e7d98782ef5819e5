"""A small client of the API server, on manifests as they are on the wire.

The official client supplies the credentials. Its typed models would rename every field.
"""

import asyncio
import contextlib
import json
import os
import ssl
from collections.abc import AsyncGenerator, AsyncIterator
from typing import Any, Self

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client import Configuration

from chaos_agents.base.errors import CannotRun
from chaos_agents.spec.campaign import GROUP, VERSION
from chaos_agents.spec.crd import PLURAL
from chaos_agents.stages.kubernetes.names import OPERATOR, Manifest

_PREFIXES = {
    PLURAL: f"/apis/{GROUP}/{VERSION}",
    "customresourcedefinitions": "/apis/apiextensions.k8s.io/v1",
    "selfsubjectaccessreviews": "/apis/authorization.k8s.io/v1",
    "deployments": "/apis/apps/v1",
    "networkpolicies": "/apis/networking.k8s.io/v1",
    "jobs": "/apis/batch/v1",
    "mutatingwebhookconfigurations": "/apis/admissionregistration.k8s.io/v1",
}
_REQUEST = aiohttp.ClientTimeout(total=15)
_WATCH_SECONDS = 60
# A stream that stays silent for longer than a watch lasts has died without a sign.
_STREAM = aiohttp.ClientTimeout(connect=15, sock_read=_WATCH_SECONDS + 10)
_RETRY_SECONDS = 1.0
_MOST_FAILURES = 30


def path_of(plural: str, namespace: str | None = None, name: str | None = None) -> str:
    scope = f"/namespaces/{namespace}" if namespace else ""
    return f"{_PREFIXES.get(plural, '/api/v1')}{scope}/{plural}" + (f"/{name}" if name else "")


def unchanged(manifest: Manifest) -> Manifest:
    """The operation that lets a patch apply only to the object as it was read."""
    return {
        "op": "test",
        "path": "/metadata/resourceVersion",
        "value": manifest["metadata"]["resourceVersion"],
    }


class ApiError(CannotRun):
    """`status` is 0 where there was no answer."""

    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_temporary(self) -> bool:
        return self.status in (0, 410, 429) or self.status >= 500


class Api:
    def __init__(self, configuration: Configuration, namespace: str = "default") -> None:
        self.namespace = namespace
        """That of the kubeconfig's context."""
        self._configuration = configuration
        connector = aiohttp.TCPConnector(ssl=_tls(configuration), limit=0)
        self._session = aiohttp.ClientSession(connector=connector, trust_env=True)

    @classmethod
    def in_cluster(cls) -> Self:
        configuration = Configuration()
        config.load_incluster_config(configuration)  # type: ignore[no-untyped-call]
        return cls(configuration)

    @classmethod
    async def from_kubeconfig(cls) -> Self:
        """Looks where kubectl looks."""
        path = os.environ.get("KUBECONFIG") or "~/.kube/config"
        configuration = Configuration()
        try:
            loader = await config.load_kube_config(  # type: ignore[no-untyped-call]
                path, None, configuration, persist_config=False
            )
            return cls(configuration, loader.current_context["context"].get("namespace") or "default")
        except Exception as error:  # The loader lets through whatever its parsers and plugins raise.
            with contextlib.suppress(config.ConfigException):
                if "KUBECONFIG" not in os.environ:
                    return cls.in_cluster()
            raise CannotRun(
                f"{path} names no usable cluster ({error}); set KUBECONFIG, or run with --local"
            ) from None

    async def close(self) -> None:
        await self._session.close()

    async def get(self, path: str, **query: str) -> Manifest:
        return await self._exchange("GET", path, params=query)

    async def get_as(self, path: str, media_type: str) -> Manifest:
        return await self._exchange("GET", path, {"Accept": media_type})

    async def find(self, path: str) -> Manifest | None:
        try:
            return await self.get(path)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    async def create(self, path: str, manifest: Manifest) -> Manifest:
        return await self._exchange("POST", path, json=manifest, params={"fieldValidation": "Strict"})

    async def patch(self, path: str, operations: list[Manifest]) -> Manifest:
        """A JSON patch, whose `test` operations make it conditional. One that fails gives 422."""
        return await self._exchange(
            "PATCH", path, {"Content-Type": "application/json-patch+json"}, json=operations
        )

    async def merge(self, path: str, changes: Manifest) -> Manifest:
        """A merge patch, in which null removes a key."""
        return await self._exchange(
            "PATCH", path, {"Content-Type": "application/merge-patch+json"}, json=changes
        )

    async def apply(self, path: str, manifest: Manifest) -> Manifest:
        """A server-side apply, which takes over from whoever set the fields before."""
        headers, query = {"Content-Type": "application/apply-patch+yaml"}, {"force": "true"}
        return await self._exchange(
            "PATCH", path, headers, json=manifest, params=query | {"fieldManager": OPERATOR}
        )

    async def delete(self, path: str, options: Manifest, **query: str) -> None:
        """What is already gone counts as deleted."""
        try:
            await self._exchange("DELETE", path, json=options, params=query)
        except ApiError as error:
            if error.status != 404:
                raise

    async def stream(
        self, path: str, headers: dict[str, str] | None = None, **query: str
    ) -> AsyncIterator[bytes]:
        async with self._open("GET", path, headers, params=query, timeout=_STREAM) as response:
            async for chunk in response.content.iter_any():
                yield chunk

    async def watch(self, path: str, **query: str) -> AsyncGenerator[dict[str, Manifest]]:
        """Yields the matching objects by name: at once, and after each change. It outlasts a short outage."""
        failures = 0
        while True:
            try:
                listing = await self.get(path, **query)
                objects = {item["metadata"]["name"]: item for item in listing["items"]}
                yield objects
                async for change, item in self._changes(path, listing["metadata"]["resourceVersion"], query):
                    if change == "DELETED":
                        objects.pop(item["metadata"]["name"], None)
                    else:
                        objects[item["metadata"]["name"]] = item
                    failures = 0
                    yield objects
                failures = 0
            except ApiError as error:
                failures += 1
                if not error.is_temporary or failures == _MOST_FAILURES:
                    raise
                await asyncio.sleep(_RETRY_SECONDS)

    async def _changes(
        self, path: str, since: str, query: dict[str, str]
    ) -> AsyncIterator[tuple[str, Manifest]]:
        query = query | {"watch": "true", "resourceVersion": since, "timeoutSeconds": str(_WATCH_SECONDS)}
        unfinished = b""
        async for chunk in self.stream(path, None, **query):
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            for event in map(json.loads, lines):
                if event["type"] == "ERROR":
                    raise ApiError(event["object"]["message"], event["object"]["code"])
                yield event["type"], event["object"]

    async def _exchange(
        self, method: str, path: str, headers: dict[str, str] | None = None, **options: Any
    ) -> Manifest:
        async with self._open(method, path, headers, timeout=_REQUEST, **options) as response:
            manifest: Manifest = await response.json()
            return manifest

    @contextlib.asynccontextmanager
    async def _open(
        self, method: str, path: str, headers: dict[str, str] | None, **options: Any
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        settings = self._configuration
        # Asked each time, since a pod's token is renewed while it runs.
        token = await settings.get_api_key_with_prefix("BearerToken")
        try:
            async with self._session.request(
                method,
                settings.host.rstrip("/") + path,
                headers=(headers or {}) | ({"Authorization": token} if token else {}),
                proxy=settings.proxy,
                server_hostname=settings.tls_server_name,
                allow_redirects=False,
                **options,
            ) as response:
                if response.status >= 300:
                    raise ApiError(_cause(await response.text(errors="replace")), response.status)
                yield response
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = str(error) or "it took too long"
            raise ApiError(f"No answer from the API server at {settings.host}: {cause}") from None


def _tls(configuration: Configuration) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
    # kubectl accepts the CAs of older clusters, which Python 3.13 would refuse.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    if configuration.cert_file:
        context.load_cert_chain(configuration.cert_file, configuration.key_file)
    if not configuration.verify_ssl:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context


def _cause(body: str) -> str:
    try:
        return str(json.loads(body)["message"])
    except (ValueError, LookupError, TypeError):
        return body.strip()[:300]
