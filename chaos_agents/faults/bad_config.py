import asyncio
import signal
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from chaos_agents.base.durations import Duration
from chaos_agents.base.matching import Method
from chaos_agents.base.model import Model, Text, UrlPath
from chaos_agents.base.waiting import until
from chaos_agents.faults import config_damage
from chaos_agents.faults.interfaces import Ability, Host, InstanceFault, Refused, until_undone


def _inside_folder(file: str) -> str:
    if any(part == "" or part.startswith("..") for part in file.split("/")):
        raise ValueError("name a file inside the config folder, such as settings.yaml")
    return file


class ReloadCall(Model):
    """An HTTP call to the agent."""

    path: UrlPath
    """Its path."""
    method: Method = "POST"
    """Its method."""


class Restart(Model):
    """Kill the agent, so that it starts again and reads the file."""


class Reload(Model):
    """What makes the agent read the file, after the damage and after the undo. Default: its own watcher."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("signal", "http", "restart")

    signal: Literal["SIGHUP", "SIGUSR1", "SIGUSR2"] | None = None
    """A signal to the agent's first process."""
    http: ReloadCall | None = None
    restart: Restart | None = None


class BadConfig(InstanceFault):
    """Damages one file in the mirror of the agent's config. It fires only if the agent reads it."""

    effect = "breaksConfig"
    example: ClassVar[dict[str, Any]] = {"file": "settings.yaml", "mode": "truncated"}

    file: Annotated[str, Field(min_length=1, max_length=253), AfterValidator(_inside_folder)]
    """A file in the mirrored folder."""
    mode: Literal["truncated", "invalid", "empty", "deleted", "removeKey", "setKey"]
    """`truncated` keeps the first half and `invalid` breaks the syntax. Keys need YAML or JSON."""
    key: Text | None = None
    """For removeKey and setKey: a dotted path, such as queue.topic or servers.0.url."""
    value: Any = None
    """For setKey: the new value."""
    flap: Duration | None = None
    """Swap between the bad and the good file at this interval."""
    reload: Reload | None = None

    @model_validator(mode="after")
    def _fits_mode(self) -> Self:
        wanted = {"removeKey": ["key"], "setKey": ["key", "value"]}.get(self.mode, [])
        if list(self.given(("key", "value"))) != wanted:
            raise ValueError(f"mode {self.mode} takes {' and '.join(wanted) or 'no key and no value'}")
        if wanted and not self.file.lower().endswith((".yaml", ".yml", ".json")):
            raise ValueError(f"mode {self.mode} needs a .yaml, .yml or .json file; use another mode")
        return self

    def needs(self) -> set[Ability]:
        if self.reload is None:
            return {"config"}
        return {"config", "inbound" if self.reload.http else "processControl"}

    async def run(self, host: Host) -> None:
        original = host.config.original(self.file)
        damaged = self._damage(original)
        if damaged == original:
            raise Refused(f"{self.file} is already like that")
        failure = ""
        try:
            while True:
                host.config.override(self.file, damaged)
                failure = await self._reload(host)
                await (asyncio.sleep(self.flap) if self.flap else until_undone())
                host.config.restore(self.file)
                await self._reload(host)
                await asyncio.sleep(self.flap or 0)
        finally:
            if host.config.was_read(self.file):
                host.report(True, f"it read the bad {self.file} ({self.mode})")
            else:
                hint = failure or "if it reads its config only at start, add `reload: {restart: {}}`"
                host.report(False, f"nothing shows that it read the bad {self.file}; {hint}")
            host.config.restore(self.file)
            # An agent that the bad file has ended reads the good one when it starts again.
            if host.is_alive() and (failure := await self._reload(host)):
                host.report_undo_failed(f"{self.file} is back, but {failure}")

    def _damage(self, content: bytes) -> bytes | None:
        match self.mode:
            case "truncated":
                return config_damage.truncate(content)
            case "invalid":
                return config_damage.break_syntax(content)
            case "empty":
                return b""
            case "deleted":
                return None
            case "removeKey" | "setKey":
                return config_damage.change_key(self.file, content, self.key or "", self.value)

    async def _reload(self, host: Host) -> str:
        """Gives what went wrong, if anything did."""
        if self.reload is None:
            return ""
        if call := self.reload.http:
            status = await host.request(call.method, call.path)
            return "" if 200 <= status < 300 else f"{call.method} {call.path} gave {status or 'no reply'}"
        if self.reload.signal:
            host.signal(signal.Signals[self.reload.signal], whole_tree=False)
        elif host.signal(signal.SIGKILL):
            await until(lambda: not host.is_alive(), 1.0, every=0.005)
        return ""
