"""Calls the API server through the official client, on manifests as they are on the wire.

It uses the dynamic client, since the typed models rename every field and take memory to import.
"""

import asyncio
import contextlib
import json
import os
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator
from functools import partial
from typing import Any, Self

import aiohttp
from kubernetes.aio import config
from kubernetes.aio.client import ApiClient, ApiException, Configuration
from kubernetes.aio.dynamic import DynamicClient
from kubernetes.aio.watch import Watch

from chaos_agents.base.errors import CannotRun
from chaos_agents.spec.campaign import GROUP, VERSION
from chaos_agents.spec.crd import PLURAL
from chaos_agents.stages.kubernetes.names import OPERATOR, Manifest

_PREFIXES = {
    PLURAL: f"/apis/{GROUP}/{VERSION}",
    "customresourcedefinitions": "/apis/apiextensions.k8s.io/v1",
    "selfsubjectaccessreviews": "/apis/authorization.k8s.io/v1",
    "subjectaccessreviews": "/apis/authorization.k8s.io/v1",
    "tokenreviews": "/apis/authentication.k8s.io/v1",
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
_PAGE_SIZE = 200

Changes = dict[str, Manifest | None]
"""Objects by name, with None for one that is gone."""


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
    def __init__(
        self,
        configuration: Configuration,
        namespace: str = "default",
        log_in: Callable[[], Awaitable[Configuration]] | None = None,
    ) -> None:
        """`log_in` gives new credentials once the API server refuses the present ones."""
        self.namespace = namespace
        """That of the kubeconfig's context."""
        self._log_in = log_in
        self._logging_in = asyncio.Lock()
        # Earlier clients stay open, since a watch may still read from one.
        self._clients = [_client(configuration)]

    @classmethod
    def in_cluster(cls) -> Self:
        """The client renews the pod's token by itself."""
        configuration = Configuration()
        config.load_incluster_config(configuration)  # type: ignore[no-untyped-call]
        return cls(configuration)

    @classmethod
    async def from_kubeconfig(cls) -> Self:
        """Looks where kubectl looks."""
        path = os.environ.get("KUBECONFIG") or "~/.kube/config"

        async def log_in() -> Configuration:
            # By name, since the current context may have become another cluster's.
            return (await _read_kubeconfig(path, context["name"]))[0]

        try:
            configuration, context = await _read_kubeconfig(path, None)
            return cls(configuration, context["context"].get("namespace") or "default", log_in)
        except (CannotRun, OSError) as error:
            with contextlib.suppress(config.ConfigException):
                if "KUBECONFIG" not in os.environ:
                    return cls.in_cluster()
            raise CannotRun(
                f"{path} names no usable cluster ({error}); set KUBECONFIG, or run with --local"
            ) from None

    async def close(self) -> None:
        for dynamic in self._clients:
            await dynamic.client.close()

    async def get(self, path: str, **query: str) -> Manifest:
        return await self._exchange("GET", path, query=query)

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
        return await self._exchange("POST", path, query={"fieldValidation": "Strict"}, body=manifest)

    async def patch(self, path: str, operations: list[Manifest]) -> Manifest:
        """A JSON patch, whose `test` operations make it conditional. One that fails gives 422."""
        return await self._exchange(
            "PATCH", path, body=operations, content_type="application/json-patch+json"
        )

    async def merge(self, path: str, changes: Manifest) -> Manifest:
        """A merge patch, in which null removes a key."""
        return await self._exchange("PATCH", path, body=changes, content_type="application/merge-patch+json")

    async def apply(self, path: str, manifest: Manifest) -> Manifest:
        """A server-side apply, which takes over from whoever set the fields before."""
        query, content_type = {"force": "true", "fieldManager": OPERATOR}, "application/apply-patch+yaml"
        return await self._exchange("PATCH", path, query=query, body=manifest, content_type=content_type)

    async def delete(self, path: str, options: Manifest, **query: str) -> None:
        """What is already gone counts as deleted."""
        try:
            await self._exchange("DELETE", path, query=query, body=options)
        except ApiError as error:
            if error.status != 404:
                raise

    async def items(
        self, path: str, headers: dict[str, str] | None = None, **query: str
    ) -> AsyncIterator[Manifest]:
        """Lists a collection, one page at a time."""
        async for page in self._pages(path, headers, query):
            for item in page["items"] or ():
                yield item

    async def stream(
        self, path: str, headers: dict[str, str] | None = None, **query: str
    ) -> AsyncIterator[bytes]:
        with self._translating():
            async with await self._request("GET", path, headers, query, _request_timeout=_STREAM) as response:
                async for chunk in response.content.iter_any():
                    yield chunk

    async def watch(self, path: str, **query: str) -> AsyncGenerator[dict[str, Manifest]]:
        """Yields all matching objects by name: at once, and after each change."""
        objects: dict[str, Manifest] = {}
        async with contextlib.aclosing(self.changes(path, **query)) as stream:
            async for changes in stream:
                for name, item in changes.items():
                    if item is None:
                        objects.pop(name, None)
                    else:
                        objects[name] = item
                yield objects

    async def changes(
        self, path: str, trim: Callable[[Manifest], Manifest] = dict, /, **query: str
    ) -> AsyncGenerator[Changes]:
        """Yields all matching objects, then only those that change. It outlasts a short outage.

        `trim` drops what the caller does not need, before a long list adds up in memory.
        """
        failures = 0
        known: set[str] = set()
        while True:
            try:
                listed: Changes = dict.fromkeys(known)
                async for page in self._pages(path, None, query):
                    listed |= {item["metadata"]["name"]: trim(item) for item in page["items"]}
                    since = page["metadata"]["resourceVersion"]
                del page  # It would stay for as long as the watch.
                failures, known = 0, {name for name, item in listed.items() if item}
                yield listed
                async with contextlib.aclosing(self._events(path, since, query)) as events:
                    async for is_gone, item in events:
                        name = item["metadata"]["name"]
                        (known.discard if is_gone else known.add)(name)
                        yield {name: None if is_gone else trim(item)}
            except ApiError as error:
                failures += 1
                if not error.is_temporary or failures == _MOST_FAILURES:
                    raise
                await asyncio.sleep(_RETRY_SECONDS)

    async def _pages(
        self, path: str, headers: dict[str, str] | None, query: dict[str, str]
    ) -> AsyncIterator[Manifest]:
        rest: dict[str, str] | None = {}
        while rest is not None:
            page = await self._exchange("GET", path, headers, query | {"limit": str(_PAGE_SIZE)} | rest)
            rest = {"continue": token} if (token := page["metadata"].get("continue")) else None
            yield page

    async def _events(
        self, path: str, since: str, query: dict[str, str]
    ) -> AsyncGenerator[tuple[bool, Manifest]]:
        query = query | {"allowWatchBookmarks": "true", "timeoutSeconds": str(_WATCH_SECONDS)}
        request = partial(self._request, "GET", path, None, query, _request_timeout=_STREAM)
        watch: Any = Watch()  # type: ignore[no-untyped-call]
        with self._translating():
            async with watch.stream(request, resource_version=since):
                async for event in watch:
                    if not isinstance(event, dict):
                        raise ApiError("The API server cut a watch short")
                    if event["type"] != "BOOKMARK":
                        yield event["type"] == "DELETED", event["raw_object"]

    async def _exchange(
        self,
        method: str,
        path: str,
        headers: dict[str, str] | None = None,
        query: dict[str, str] | None = None,
        **options: Any,
    ) -> Manifest:
        with self._translating():
            response = await self._request(method, path, headers, query, _request_timeout=_REQUEST, **options)
            manifest: Manifest = await response.json()
            return manifest

    async def _request(
        self,
        method: str,
        path: str,
        headers: dict[str, str] | None,
        query: dict[str, str] | None,
        **options: Any,
    ) -> Any:
        """Gives aiohttp's response, unread. An expired token is renewed, as kubectl does it."""

        async def send(client: Any) -> Any:
            parts = {"header_params": dict(headers or {}), "query_params": list((query or {}).items())}
            return await client.request(method, path, serialize=False, **parts, **options)

        refused = self._clients[-1]
        try:
            return await send(refused)
        except ApiException as error:
            if error.status != 401 or self._log_in is None:
                raise
        async with self._logging_in:
            if self._clients[-1] is refused:
                self._clients.append(_client(await self._log_in()))
        return await send(self._clients[-1])

    @contextlib.contextmanager
    def _translating(self) -> Iterator[None]:
        """Turns the client's errors into `ApiError`."""
        host = self._clients[-1].configuration.host
        try:
            yield
        except ApiException as error:
            if error.status == 401:
                raise ApiError(
                    f"The API server at {host} refused the credentials; log in again", 401
                ) from None
            raise ApiError(_cause(error), error.status or 0) from None
        except (aiohttp.ClientError, TimeoutError) as error:
            cause = str(error) or "it took too long"
            raise ApiError(f"No answer from the API server at {host}: {cause}") from None


def _client(configuration: Configuration) -> Any:
    # kubectl accepts the CAs of older clusters, which Python 3.13 would refuse.
    configuration.disable_strict_ssl_verification = True
    # No limit, since each watch holds a connection.
    configuration.connection_pool_maxsize = 0
    return DynamicClient(ApiClient(configuration))  # type: ignore[no-untyped-call]


async def _read_kubeconfig(path: str, context: str | None) -> tuple[Configuration, Manifest]:
    """Gives the credentials and their context. It runs the user's exec plugin, if there is one."""
    configuration = Configuration()
    try:
        loader = await config.load_kube_config(  # type: ignore[no-untyped-call]
            path, context, configuration, persist_config=False
        )
    except Exception as error:  # The loader lets through whatever its parsers and plugins raise.
        raise ApiError(str(error), 401) from None
    return configuration, loader.current_context


def _cause(error: ApiException) -> str:
    body = error.body.decode(errors="replace") if isinstance(error.body, bytes) else error.body or ""
    try:
        return str(json.loads(body)["message"])
    except (ValueError, LookupError, TypeError):
        return body.strip()[:300] or str(error.reason)
