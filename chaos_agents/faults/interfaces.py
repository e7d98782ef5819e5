"""The two kinds of fault, and all that each may use."""

import asyncio
import signal
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from chaos_agents.base.identity import TaskNames
from chaos_agents.base.matching import FaultMatch, Phase
from chaos_agents.base.model import Model
from chaos_agents.base.waiting import wait_for_event
from chaos_agents.faults.child import ChildProcess
from chaos_agents.faults.vocabulary import Vocabulary
from chaos_agents.history.events import Edit
from chaos_agents.protocols.messages import Request, Response
from chaos_agents.protocols.stores.catalog import EVERY_MEDIUM, Medium
from chaos_agents.protocols.stores.view import StoreView
from chaos_agents.protocols.view import Part, Protocol

# What a shim can do beyond forwarding calls. Each is a key of its wiring, or of its process.
Ability = Literal["inbound", "health", "config", "processControl", "pythonProbe", "worker"]
Effect = Literal[
    "delays",  # A call is held or slowed, and says the same.
    "repeats",  # A call is delivered again.
    "fails",  # The caller gets an error, or no reply.
    "cutsStream",
    "damagesData",
    "misleadsModel",
    "stops",  # An instance is struck at one moment.
    "breaksConfig",
    "strains",  # An instance's resources or clock are tampered with.
]
Forward = Callable[[Request], Awaitable[Response]]

_MOST_EDITS = 8


@dataclass(slots=True)
class Call:
    """One call, as the fault that was chosen for it sees it."""

    request: Request
    protocol: Protocol
    phase: Phase
    match: FaultMatch
    task: int | None
    chance: float
    """In [0, 1), and the same for this call under the same seed."""
    names: TaskNames
    vocabulary: Vocabulary
    undone: asyncio.Event
    detach: Callable[[Coroutine[Any, Any, None]], object]
    """Lets work go on after the caller has left, until the fault is undone."""
    to_sender: Forward
    on_change: Callable[[], None]
    has_changed: bool = False
    edits: list[Edit] = field(default_factory=list)
    note: str = ""
    """Why nothing changed."""
    cut_at: int | None = None
    """How many bytes of a stream it let through, if it ended it."""

    @property
    def tool(self) -> str | None:
        """The tool that the fault is limited to."""
        return self.match.tool

    @property
    def store(self) -> StoreView | None:
        """On a route to a database or a queue that the shim parses."""
        return self.protocol if isinstance(self.protocol, StoreView) else None

    def wants(self, part: Part) -> bool:
        """Under `match.tool`, the rest of a conversation with a model stays as it is."""
        is_other_tool = self.protocol.is_model and self.tool not in (None, part.tool)
        return self.match.part in (None, part.kind) and not is_other_tool

    def changed(self, edit: Edit | None = None) -> None:
        """A fault has fired only once it says so, and an edit or a reply of its own must also arrive."""
        self.has_changed = True
        self.on_change()
        if edit and len(self.edits) < _MOST_EDITS:
            self.edits.append(edit)

    async def sleep(self, seconds: float) -> None:
        """Ends early when the fault is undone."""
        await wait_for_event(self.undone, seconds)


class Fault(Model):
    """A fault's settings and its behaviour. A shim has a new copy for each cycle of a step."""

    example: ClassVar[dict[str, Any]] = {}
    """Settings for `chaos-agents faults` to show."""
    effect: ClassVar[Effect] = "damagesData"
    """What it does to an agent. Checks, the search and the report go by this, never by a fault's name."""
    acts_on_listings: ClassVar[bool] = False
    """It changes which tools a server offers, not their calls."""

    media: ClassVar[frozenset[Medium]] = frozenset({"http"})
    """The kinds of route on whose calls it can act."""
    lets_others_pass: ClassVar[bool] = False
    """While it holds a command, later ones on that connection go ahead."""

    def needs(self) -> set[Ability]:
        return set()

    def fits(self, store: StoreView) -> bool:
        """Whether it has any meaning for this command or statement."""
        return True

    @property
    def on_calls(self) -> bool:
        return isinstance(self, CallFault)

    @property
    def learns_values(self) -> bool:
        """Whether it reads `Call.vocabulary`, which the shims then fill during the baseline."""
        return False


class CallFault(Fault, ABC):
    phases: ClassVar[tuple[Phase, ...]] = ("request", "response")
    """The first is the default."""
    reads_request: ClassVar[bool] = False
    """It reads the request's body in the response phase. Otherwise a large one is freed once it is sent."""

    @abstractmethod
    async def apply(self, call: Call, forward: Forward) -> Response:
        """Gives the caller's reply, or raises `Disconnect`.

        In the response phase the call has already taken effect, and `forward` gives its reply.
        """


class Config(ABC):
    """The mirror of the agent's config folder."""

    @abstractmethod
    def original(self, file: str) -> bytes: ...

    @abstractmethod
    def override(self, file: str, content: bytes | None) -> None:
        """None deletes the file."""

    @abstractmethod
    def restore(self, file: str) -> None: ...

    @abstractmethod
    def was_read(self, file: str) -> bool:
        """Whether the agent has opened, or looked for, an overridden version of the file."""


class Host(ABC):
    """One instance, as a fault that acts on it sees it."""

    @property
    @abstractmethod
    def config(self) -> Config: ...

    @abstractmethod
    def report(self, changed: bool, detail: str, **facts: object) -> None: ...

    @abstractmethod
    def report_undo_failed(self, detail: str) -> None: ...

    @abstractmethod
    def moment(self, at: float | None) -> AbstractAsyncContextManager[None]:
        """Waits for the fault's moment: a matching call, which is held until the block ends, or else
        `at` seconds into the step, by default halfway. The step waits for the block to end."""

    @abstractmethod
    async def retire(self) -> None:
        """Has the stage begin a graceful retirement. Raises `Refused` where it will not."""

    @abstractmethod
    async def child(self, child: ChildProcess) -> Callable[[signal.Signals], bool]:
        """Gives a function that signals that child, and says if it was there. May raise `Refused`."""

    @abstractmethod
    def signal(self, number: signal.Signals, *, whole_tree: bool = True) -> bool:
        """Says whether there was a process to signal."""

    @abstractmethod
    def is_alive(self) -> bool: ...

    @abstractmethod
    def tasks_in_flight(self) -> int: ...

    @abstractmethod
    async def is_healthy(self) -> bool | None: ...

    @abstractmethod
    async def request(self, method: str, path: str) -> int:
        """Calls the agent itself, and gives the status, or 0 for no reply."""

    @abstractmethod
    async def connect(self) -> asyncio.StreamWriter: ...

    @abstractmethod
    def leak_inside(self, resource: str) -> AbstractAsyncContextManager[Callable[[int], Awaitable[int]]]:
        """Gives a function that leaks more units in the agent's process and says how many are held."""

    @abstractmethod
    def skew_clock(self, seconds: float) -> AbstractAsyncContextManager[int]:
        """Gives the number of processes whose clock is shifted."""


class Refused(Exception):
    """The fault could not act. The message says why, and what to change."""


class InstanceFault(Fault, ABC):
    media = EVERY_MEDIUM

    @abstractmethod
    async def run(self, host: Host) -> None:
        """Acts, and reports what it did. It is cancelled to undo it, so `finally` puts things back."""


async def until_undone() -> None:
    await asyncio.Event().wait()
