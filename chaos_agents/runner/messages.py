"""What the operator and a runner send each other, over the one WebSocket that the operator opens.

No message names a namespace or a run: the connection decides both.
"""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec

from chaos_agents.base.model import Model
from chaos_agents.base.service import Service
from chaos_agents.control.certificates import Identity
from chaos_agents.engine.progress import Progress
from chaos_agents.engine.stage import Handling, Instance
from chaos_agents.history.events import CycleEnded, CycleStarted, Notice
from chaos_agents.spec.status import FindingSummary, Outcomes, Verdict

PATH = "/run"
CHUNK_BYTES = 2**19
LARGEST_FROM_RUNNER = 2 * CHUNK_BYTES
# Each side speaks at least this often, so that silence means that it is gone.
HEARTBEAT_SECONDS = 0.25
MOST_UPSTREAMS = 200
LONGEST_NAME = 253

Count = Annotated[int, msgspec.Meta(ge=0)]
Name = Annotated[str, msgspec.Meta(max_length=LONGEST_NAME)]
Announced = CycleStarted | CycleEnded | Notice
"""The events that the operator shows as Kubernetes Events."""


class Message(msgspec.Struct, tag=True, frozen=True):
    pass


# From the operator.


class Assignment(Message, frozen=True):
    """Starts the run. It follows the first `Certificate` and `Directions`."""

    campaign: str
    """In JSON, with the cases of its ConfigMaps."""
    recording: bytes | None
    prometheus: str
    most_instances: float


class Certificate(Message, frozen=True):
    """For the shims and the load. A new one comes before it runs out."""

    identity: Identity


class Directions(Message, frozen=True):
    """The state of the run's `Steering`. It also renews the runner's lease."""

    is_paused: bool
    approved: frozenset[str]
    stop_cause: str
    other_faults: frozenset[str]


class Instances(Message, frozen=True):
    instances: list[Instance]
    failure: tuple[str, ...] = ()
    """Why the run cannot go on."""


class Reply(Message, frozen=True):
    number: int
    result: Any = None
    refusal: tuple[str, ...] = ()


# What a runner may ask for: the methods of a `Stage`, and of a `Radius`.


class StartStage(Message, frozen=True):
    pass


class FindService(Message, frozen=True):
    service: Service


class StartLoad(Message, frozen=True):
    pass


class Retire(Message, frozen=True):
    instance: Name


class HandleGhost(Message, frozen=True):
    instance: Name
    handling: Handling


class StopStage(Message, frozen=True):
    pass


class TakeRoom(Message, frozen=True):
    step: Name
    instances: Count


class TakeOneMore(Message, frozen=True):
    pass


Question = StartStage | FindService | StartLoad | Retire | HandleGhost | StopStage | TakeRoom | TakeOneMore


# From the runner.


class Request(Message, frozen=True):
    number: int
    question: Question


class GiveRoomBack(Message, frozen=True):
    instances: Count


class Heartbeat(Message, frozen=True):
    progress: Progress | None
    upstreams: Annotated[list[Name], msgspec.Meta(max_length=MOST_UPSTREAMS)]


class Happened(Message, frozen=True):
    event: Announced


class Append(Message, frozen=True):
    name: str
    offset: Count
    content: bytes


class Replace(Message, frozen=True):
    """The file's new content follows as `Chunk`s, of which the last is empty."""

    name: str


class Chunk(Message, frozen=True):
    content: bytes


class Summary(msgspec.Struct, frozen=True):
    """What a campaign's status shows of a result."""

    verdict: Verdict
    checks: dict[str, Verdict]
    findings: list[FindingSummary]
    tasks: Outcomes
    fired: int


class Ended(Message, frozen=True):
    """The last message. The operator has every file by then."""

    stop_cause: str = ""
    summary: Summary | None = None
    why_unjudged: str = ""
    mistakes: tuple[str, ...] = ()
    """Of a campaign that could not run at all."""


ToRunner = Assignment | Certificate | Directions | Instances | Reply
ToOperator = Request | GiveRoomBack | Heartbeat | Happened | Append | Replace | Chunk | Ended


def _model_of(kind: type[Model], written: object) -> Model:
    return kind.model_validate(written)


encode = msgspec.msgpack.Encoder(enc_hook=Model.written).encode
decode_for_runner: Callable[[bytes], ToRunner] = msgspec.msgpack.Decoder(ToRunner).decode
decode_for_operator: Callable[[bytes], ToOperator] = msgspec.msgpack.Decoder(
    ToOperator, dec_hook=_model_of
).decode
