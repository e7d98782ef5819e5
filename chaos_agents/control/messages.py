"""What the engine says to the shims and the load, and what they answer."""

from typing import Literal

from pydantic import ConfigDict, Field

from chaos_agents.checks.catalog import Checks
from chaos_agents.checks.state_sources import Pages, PostgresRead, RedisRead
from chaos_agents.control.model import Internal
from chaos_agents.history.events import Moment, Purpose
from chaos_agents.spec.campaign import FaultSpec
from chaos_agents.spec.load import Load
from chaos_agents.spec.routes import RouteRule
from chaos_agents.spec.schedule import Ramp, Schedule
from chaos_agents.spec.sources import HeaderSource

# With no word from the engine for this long, a shim undoes everything and the load exits.
LEASE_SECONDS = 10.0
RENEW_SECONDS = 2.0
# The load keeps the sessions of so many of its latest failed tasks.
MOST_SESSIONS = 256

# Tells the next shim which of a task's calls this is, so that a retry gets a new draw on any replica.
ATTEMPT_HEADER = "Chaos-Agents-Attempt"
# Its value on a task's own request.
ENTRY = "entry"
# Names the faults that have hit the task and that others wait for.
FIRED_HEADER = "Chaos-Agents-Fired"


class Orders(Internal):
    """All that a shim should be doing. Sending it again renews the lease."""

    run: str
    source: str | None = None
    """The start of the shim that these orders are for. Any other refuses them, so no kill comes twice."""
    revision: int
    """Rises with each change, so that a renewal that was held up cannot bring a fault back."""
    seed: int
    step: str
    cycle: int
    load_seconds: float
    elapsed: float | None = None
    """How much of the load was sent before a pause."""
    faults: dict[str, FaultSpec]
    checks: Checks
    bodies: bool
    secret_headers: list[str] = Field(default=[])
    """Headers that hold credentials, whatever their names suggest."""
    learns_values: bool = False
    routes: list[RouteRule] = Field(default=[])
    awaited: list[str] = Field(default=[])
    """The faults that others wait for, on whichever instance."""
    fired: list[str] = Field(default=[])
    """Those of them that have fired. It grows within a revision."""


class ShimStatus(Internal):
    model_config = ConfigDict(extra="ignore")

    source: str
    agent: str
    routes: list[str]
    stores: dict[str, str] = Field(default={})
    """The protocol of each route that leads to a database or a queue."""
    upstreams: list[str] = Field(default=[])
    """The hosts that its routes lead to. They never enter a history."""
    obstacles: list[str] = Field(default=[])
    """What is wrong with its wiring that the webhook could not see."""
    abilities: list[str]
    now: float
    missed_calls: int
    """Calls that it served, unrecorded, since it started or last left a run."""
    events: int
    """How many it has numbered so far."""
    acting: list[str]
    """Faults whose moment has come and that have not finished."""
    is_starting: bool = False
    """It is a worker that has yet to make its first connection."""


class SampleOrder(Internal):
    moment: Moment
    standing: Literal["ready", "unready", "retiring"] | None = None
    """For a worker, which has no health path to ask: what its stage says of it."""


class SnapshotOrder(Internal):
    reason: str


class Replies(Internal):
    """A page of a recording. The answer holds the replies that the shim has recorded since the last."""

    lines: str
    is_last: bool


class RetirementAnswer(Internal):
    fault: str
    refusal: str


class Resumption(Internal):
    task: int
    url: str
    """Of the instance that served it, where that is known: a session may live in its memory."""


class Destination(Internal):
    instance: str
    url: str


class Batch(Internal):
    """Tasks `first` and up, at the load's rate. The reply is a stream of their events."""

    run: str
    seed: int
    load: Load
    step: str
    cycle: int
    purpose: Purpose
    first: int
    count: int
    url: str
    straight_to: list[Destination] = Field(default=[])
    """With these, the tasks go to each in turn, and each gets them at the load's rate."""
    abreast: int = 1
    """So many tasks start together, at the same mean rate."""
    ramp: Ramp | None = None
    start: int = 0
    stride: int = 1
    """This worker sends every `stride`th task of the batch, from the index `start`."""
    origin: int = 0
    """The index whose time is now. It is above 0 after a pause."""
    most_in_flight: int | None = None
    like: dict[str, int] = Field(default={})
    """By a task's number: the earlier task whose case it takes."""
    resumed: list[Resumption] = Field(default=[])
    """With these, each task goes on with a session. A worker sends those whose sessions it holds."""

    def start_of(self, index: int) -> float:
        """In seconds after the first task."""
        place = index // len(self.straight_to) if self.straight_to else index - index % self.abreast
        return Schedule.of(self.count, self.load.rate, self.ramp).start_of(place)

    def destination_of(self, number: int) -> Destination | None:
        return self.straight_to[(number - self.first) % len(self.straight_to)] if self.straight_to else None


class ReadOrder(Internal):
    """A read of the system's own state. The reply is one event."""

    rule: str
    when: Literal["before", "after"]
    url: str
    """For a store: that of the Service to connect to, or empty for the host in the store's own URL."""
    seconds: float
    run: str = ""
    headers_from: list[HeaderSource] = Field(default=[])
    pages: Pages | None = None
    postgres: PostgresRead | None = None
    redis: RedisRead | None = None
