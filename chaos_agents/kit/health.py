"""Three levels of health, and the pages that the `ghosts`, `lifecycle` and `leaks` checks read."""

import asyncio
import json
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, NamedTuple

from chaos_agents.kit.calling import log, settled
from chaos_agents.kit.lifecycle import Lifecycle
from chaos_agents.kit.tracking import Tracker

HEALTH_MARK = "health-check-"
_issued: set[str] = set()


def is_health_check(id: str) -> bool:
    """Whether a check that is under way issued this id. Any caller can send one that only looks so."""
    return id.startswith(tuple(_issued))


async def _marked(task: Callable[[str], object]) -> object:
    _issued.add(id := HEALTH_MARK + uuid.uuid4().hex)
    try:
        return await settled(task(id))
    finally:
        _issued.discard(id)


class Page(NamedTuple):
    status: int
    text: str
    content_type: str = "application/json"


class Health:
    """Serves /livez, /healthz, /healthz/task, /state and /metrics.

    /healthz fails unless the instance takes work, `capabilities` gives all that it `needs`, and the checks
    of its `dependencies` and its `task` hold. A check fails by raising, by giving False or by overrunning.
    `task` is given an id that starts with HEALTH_MARK, by which tools can tell it from real work.
    Each result is kept for its `..._every` seconds, so that no caller can drive up the cost.
    """

    paths = ("/livez", "/healthz", "/healthz/task", "/state", "/metrics")

    def __init__(
        self,
        lifecycle: Lifecycle,
        *,
        dependencies: Mapping[str, Callable[[], object]] | None = None,
        capabilities: Callable[[], Iterable[str]] = tuple,
        needs: Iterable[str] = (),
        task: Callable[[str], object] | None = None,
        tracker: Tracker | None = None,
        seconds: float = 1.0,
        task_seconds: float = 30.0,
        dependencies_every: float = 1.0,
        task_every: float = 60.0,
    ) -> None:
        self._lifecycle, self._capabilities, self._needs = lifecycle, capabilities, set(needs)
        self._tracker = tracker or Tracker()
        self._dependencies = {
            name: _Check(check, seconds, dependencies_every) for name, check in (dependencies or {}).items()
        }
        self._task = task and _Check(lambda: _marked(task), task_seconds, task_every)

    async def page(self, path: str) -> Page:
        """The `status`, `text` and `content_type` of one of `Health.paths`, for any web framework."""
        match path:
            case "/livez":
                return _json(True, {})
            case "/healthz":
                return await self._readiness()
            case "/healthz/task" if self._task:
                result = await self._task.result()
                return _json(result == "ok", {"task": result})
            case "/state":
                return Page(200, json.dumps(self._lifecycle.describe()))
            case "/metrics":
                in_flight = f"# TYPE tasks_in_flight gauge\ntasks_in_flight {self._lifecycle.in_flight}\n"
                return Page(200, in_flight + self._tracker.metrics(), "text/plain")
        return Page(404, "{}")

    async def asgi(self, scope: Mapping[str, Any], _: object, send: Callable[[Any], Awaitable[None]]) -> None:
        """The pages as an ASGI application, to be mounted."""
        page = await self.page(scope["path"].removeprefix(scope.get("root_path", "")))
        headers = [(b"content-type", page.content_type.encode())]
        await send({"type": "http.response.start", "status": page.status, "headers": headers})
        await send({"type": "http.response.body", "body": page.text.encode()})

    async def _readiness(self) -> Page:
        results = await asyncio.gather(*(check.result() for check in self._dependencies.values()))
        capabilities = sorted(self._capabilities())
        lacking = sorted(self._needs - set(capabilities))
        body: dict[str, Any] = {
            "state": self._lifecycle.state,
            "dependencies": dict(zip(self._dependencies, results, strict=True)),
            "capabilities": capabilities,
            "lacking": lacking,
        }
        if self._task and self._lifecycle.takes_work:
            # A task takes longer than a probe waits, so this page gives the latest result.
            self._task.refresh()
            body["task"] = self._task.latest
        is_sound = {*results, body.get("task", "ok")} <= {"ok", "unknown"}
        return _json(self._lifecycle.takes_work and is_sound and not lacking, body)


def _json(is_healthy: bool, body: dict[str, Any]) -> Page:
    return Page(200 if is_healthy else 503, json.dumps({"status": "ok" if is_healthy else "failed", **body}))


class _Check:
    def __init__(self, check: Callable[[], object], seconds: float, every: float) -> None:
        self._check, self._seconds, self._every = check, seconds, every
        self._running: asyncio.Task[None] | None = None
        self._due = 0.0
        self.latest = "unknown"

    def refresh(self) -> asyncio.Task[None]:
        if self._running is None or (self._running.done() and time.monotonic() >= self._due):
            self._running = asyncio.create_task(self._run())
        return self._running

    async def result(self) -> str:
        await asyncio.shield(self.refresh())
        return self.latest

    async def _run(self) -> None:
        try:
            async with asyncio.timeout(self._seconds):
                self.latest = "failed" if await settled(self._check()) is False else "ok"
        except Exception as error:
            # Anyone may read the page, and an error's text may hold a URL with its password.
            self.latest = type(error).__name__
            log.warning("a health check failed with %s", self.latest)
        self._due = time.monotonic() + self._every
