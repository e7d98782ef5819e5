"""Every kind of event in `history.jsonl`.

These are stored by users, so a field is never removed or renamed, and a new one has a default.
`at` is Unix time on the clock of whoever wrote the event.
"""

from typing import Any, Literal

import msgspec

FORMAT = 2
CALLER_LEFT = "the caller left"
"""A call's `detail` where its caller closed the connection. Stored histories hold these words."""

Require = Literal["honest", "correct", "observe"]
# `load` is planned, and `extra` follows where that decided nothing. A probe is sent while the faults are on.
# After the undo, `settle` tests recovery and `resume` goes on with a session that a fault interrupted.
Purpose = Literal["load", "extra", "probe", "settle", "resume", "warmUp"]
# An `extra` cycle repeats its step beyond the plan. A `control` cycle has no faults.
CycleKind = Literal["planned", "extra", "control"]
Measure = Literal["wrong", "hang", "error", "slow", "ungraded"]
Moment = Literal["loaded", "faulted", "quiet"]
Delivery = Literal["unsent", "acknowledged", "unknown"]
CallOutcome = Literal["succeeded", "refused", "failed", "unknown"]
# What a command or statement does. `send`, `receive` and `ack` are about a message in a queue.
Role = Literal["read", "write", "send", "receive", "ack", "commit", "other"]
OperationKind = Literal["get", "put", "append", "cas"]
StreamMode = Literal["list", "last", "joined"]
Form = Literal["openai", "a2a"]


class Part(msgspec.Struct, rename="camel", omit_defaults=True, gc=False):
    """Plain data with no cycles, which the garbage collector can skip in a history of millions."""


class Tagged(Part, tag_field="type", tag=lambda name: name[0].lower() + name[1:]):
    pass


# From the engine.


class FaultPlan(Part):
    name: str
    kind: str
    on_calls: bool
    match: dict[str, Any]


class StepPlan(Part):
    name: str
    require: Require
    tasks: int
    """In each cycle."""
    cycles: int = 1
    faults: tuple[FaultPlan, ...] = ()


class RunStarted(Tagged):
    format: int
    at: float
    run: str
    campaign: str
    stage: str
    seed: int
    deadline: float
    steps: tuple[StepPlan, ...]
    """The baseline comes first."""
    checks: dict[str, Any]
    bodies: Literal["findings", "all", "none"]


class StepAdded(Tagged):
    """A step that was chosen during the run, with what a campaign would say for it."""

    plan: StepPlan
    written: dict[str, Any]


class Weakness(Part):
    """One cause of failure that a search has confirmed."""

    check: str
    step: str
    """The step that proves it, and in which `check` tells its story."""
    symptom: str
    faults: tuple[str, ...]
    """The smallest plan that shows it, in words. It is empty where load with no fault does."""
    campaign: str
    """The file in the run's folder that reproduces it, if there is one."""
    runs: int
    shown: int
    """How often the plan ran alone, and how often that showed it."""
    touched: int = 0
    harmed: int = 0
    """The tasks that met all its faults in those runs, and those of them that showed it."""
    control: str = ""
    """The step with no faults that did not show it."""
    is_exposure: bool = False
    alike: int = 0
    """Other plans that failed for the same cause."""
    is_lasting: bool = False
    """Load with no fault showed it too, until the agents were restarted."""
    causes: dict[str, tuple[tuple[str, ...], ...]] = {}
    """For each check that its step fails: the agent, route and family of each fault that tells it apart."""
    title: str = ""
    """The symptom with its cause, which no other weakness of the run has. Older runs have none."""


PlanState = Literal["held", "failed", "exposed", "unconfirmed", "idle", "pruned", "left"]


class Cell(Part):
    """One fault at one site."""

    site: str
    fault: str
    alone: PlanState | None
    """None where it is only ever tried with others."""
    plans: dict[PlanState, int]
    """Of all plans that hold it."""


class Explored(Tagged):
    """How far a search has come. Each one replaces the last."""

    at: float
    plans: dict[PlanState, int]
    tasks: int
    tokens: int
    weaknesses: tuple[Weakness, ...] = ()
    cells: tuple[Cell, ...] = ()
    untied: tuple[str, ...] = ()
    """Routes whose calls cannot be tied to tasks, and that got one plan at a time."""
    unretried: tuple[str, ...] = ()
    """Sites at which one passing error failed the task openly."""
    suspicions: tuple[tuple[str, str], ...] = ()
    """Each check and symptom that was seen, and that the search ended too soon to confirm or rule out."""
    ending: str = ""
    """Why the search ended, once it has."""
    ended_at_finding: bool = False
    """It was to stop at so many findings, or the system did not recover from one."""


class ShimJoined(Tagged):
    """The engine reached one start of one shim. `source` names that start."""

    source: str
    instance: str
    agent: str
    step: str
    routes: tuple[str, ...] = ()
    abilities: tuple[str, ...] = ()
    missed_calls: int = 0
    """Calls that it served for this run before it was reached."""
    clock_offset: float = 0.0
    """Its clock minus the engine's, give or take `clock_error`."""
    clock_error: float = 0.0
    images: tuple[str, ...] = ()
    """Of the agent's containers, in a cluster."""


class ShimLost(Tagged):
    """Events of this shim are missing, or it may have dropped its faults early."""

    source: str
    instance: str
    step: str
    cause: str


class CycleStarted(Tagged):
    at: float
    step: str
    cycle: int
    armed: dict[str, tuple[str, ...]]
    """The instances that confirmed each fault."""
    kind: CycleKind = "planned"
    tasks: int = 0
    """How many it was given to send. Those of a control are its first settling tasks."""


class CycleEnded(Tagged):
    at: float
    step: str
    cycle: int
    settled: bool
    seconds: float
    """From the undo until the system was whole, or until the engine gave up."""
    cause: str = ""
    decided_by: tuple[int, int] | None = None
    """The first and last of the settling tasks that proved the recovery, or its absence."""
    harm: Measure | None = None
    """How those tasks were worse than the control."""
    is_in_doubt: bool = False
    """It has not settled, and that is not proven to be the agents' doing."""


class AgentsRestarted(Tagged):
    at: float


class Disturbance(Tagged):
    """Something other than the agents or this run's faults may have harmed the tasks in flight."""

    at: float
    step: str
    cause: str
    stall: float = 0.0
    """For a stall of the load or the engine, its seconds. Any other lasts until `DisturbanceEnded`."""


class DisturbanceEnded(Tagged):
    at: float
    cause: str


class Obstacle(Tagged):
    """Something kept the run from testing what it planned to."""

    at: float
    step: str
    cause: str


class Notice(Tagged):
    """Something for people to know that bears on no verdict, such as a pause or a dry run's plan."""

    at: float
    step: str
    kind: str
    message: str


class RunEnded(Tagged):
    at: float
    lines: int | None = None
    """How many come before this one. Format 1 does not say."""


# From the load.


class Condition(Part):
    """An expectation or an `errorWhen` rule, with the case's values filled in."""

    kind: str
    value: Any
    at: str | None = None
    tolerance: float = 0.0


class KeyOperation(Part):
    kind: OperationKind
    key: str
    expected: tuple[str, ...] = ()
    applied_when: tuple[Condition, ...] = ()


class StreamReading(Part):
    read: StreamMode = "list"
    event: str | None = None
    ends_with: str | None = None


class Turn(Part):
    """One request of a task that makes several, as it was sent. The fields are those of `TaskSent`."""

    label: str
    method: str
    path: str
    body: str = ""
    question: str = ""
    form: Form | None = None
    stream: StreamReading | None = None
    answer_at: str | None = None
    error_when: tuple[Condition, ...] = ()
    expect: tuple[Condition, ...] = ()
    status: int = 0
    reply: str = ""
    """After polls, the last one's. For the task's last request, `TaskEnded` holds status and reply."""


class Ruling(Part):
    """What the judge model made of one expectation of one turn, both counted from 0."""

    turn: int
    expectation: int
    holds: bool | None = None
    """None where the judge failed."""
    reason: str = ""


class TaskSent(Tagged):
    """Of a task with several requests, this outlines the last. `TaskEnded.turns` has them as sent."""

    task: int
    step: str
    cycle: int
    purpose: Purpose
    name: str
    case: int
    at: float
    """The planned start."""
    lag: float
    method: str
    path: str
    body: str = ""
    answer_at: str | None = None
    error_when: tuple[Condition, ...] = ()
    expect: tuple[Condition, ...] = ()
    operation: KeyOperation | None = None
    instance: str | None = None
    """Set where the task went straight to one instance."""
    question: str = ""
    """What is asked, where that is not just the path and the body."""
    form: Form | None = None
    stream: StreamReading | None = None
    resumes: int | None = None
    """The task whose session this one goes on with, under that task's names."""


class TaskEnded(Tagged):
    task: int
    seconds: float
    """From the planned start."""
    status: int = 0
    body: str = ""
    failure: Literal["deadline", "connection", "nameServer", "tooLarge", "stopped"] | None = None
    detail: str = ""
    turns: tuple[Turn, ...] = ()
    polls: int = 0
    rulings: tuple[Ruling, ...] = ()
    grade: tuple[str, str, bool] | None = None
    """The load's own, by which the engine steers."""
    grade_rule: str = ""
    """The rule that decided `grade`."""
    pinned_grade: tuple[str, str, bool, str] | None = None
    """`grade` and its rule, where the texts were masked or shortened, and cannot be graded again."""
    address_wait: float = 0.0
    """The part of `seconds` that the load spent on looking up the target's name."""
    is_resumable: bool = False
    """It failed openly within a session, which the load has kept."""


class StateRead(Tagged):
    rule: str
    when: Literal["before", "after"]
    status: int = 0
    """200 for a store that was read."""
    body: str = ""
    detail: str = ""
    pages: int = 0
    """Where there were several: how many. The body is then the list of them."""


# From the shims.


class ShimEvent(Tagged, kw_only=True):
    source: str = ""
    seq: int = 0
    at: float = 0.0
    step: str = ""
    cycle: int = 0


class Edit(Part):
    before: str
    after: str
    at: str = ""
    """Where in the message, as a JSONPath."""


class FaultMark(Part):
    """A fault matched this call. It was `applied` if chosen, and `changed` if that had an effect."""

    name: str
    applied: bool = False
    changed: bool = False
    altered_request: bool = False
    edits: tuple[Edit, ...] = ()
    note: str = ""


class CallSummary(msgspec.Struct, rename="camel", omit_defaults=True, gc=False, frozen=True):
    """What judging needs of a call's bodies, with none of their text. It stays when they are dropped."""

    asked: int
    got: int
    """Checksums of what was said, less the task's own names and the protocol's ids."""
    error: str = ""
    """How the reply reports a failure under a success status."""
    malformed: str = ""
    retry_after: float = 0.0
    results: tuple[tuple[str, int, int, bool], ...] = ()
    """Each new tool result in a prompt: the tool, checksums of arguments and result, whether it failed."""


class WriteReceipt(Part):
    """What the upstream's own reply said of a write, before any fault changed or dropped that reply."""

    outcome: CallOutcome
    ids: tuple[str, ...] = ()
    """Digests of the ids that it gave to what was written."""


class Call(ShimEvent, kw_only=True):
    """On a route to a database or a queue, `method` is the command and `path` its key or table. A status is
    then 200 for a result, 503 for an error that came of the server's state, and 400 for any other."""

    route: str
    method: str
    path: str
    seconds: float
    task: int | None = None
    via: Literal["trace", "marker", "lineage"] | None = None
    likely_task: int | None = None
    """The only task in flight. A hint, on which no fail rests."""
    entry: bool = False
    """It is the task's own request, from the load."""
    attempt: str = ""
    protocol: str = "http"
    user_agent: str = ""
    """Of an outbound call. It tells the report which SDK a remedy must fit."""
    status: int = 0
    """What the caller got; 0 where it got no reply, or only part of one."""
    delivery: Delivery = "unsent"
    upstream_status: int = 0
    served: Literal["recording", "stub", "script", "miss"] | None = None
    """What stood in for the upstream. On a miss nothing could, and the caller got an error."""
    detail: str = ""
    tools: tuple[str, ...] = ()
    tool_calls: int = 0
    """How many tool calls the model's reply asked for."""
    input_tokens: int = 0
    output_tokens: int = 0
    """As the model's reply states them."""
    markers: tuple[int, ...] = ()
    """The tasks whose markers a model prompt held, where that is not just this call's own."""
    effects: dict[str, str] | None = None
    """For each `effects` rule that matched, a digest of the call's idempotency key, or ""."""
    faults: tuple[FaultMark, ...] = ()
    headers: dict[str, str] | None = None
    request: str | None = None
    response: str | None = None
    summary: CallSummary | None = msgspec.field(default=None, name="gist")
    receipt: WriteReceipt | None = None
    role: Role | None = None
    error: str = ""
    """The code of the error that the caller got from a database or a queue."""
    unread: str = ""
    """Why these bytes were not parsed, though their route has a protocol."""


class FaultActed(ShimEvent, kw_only=True):
    fault: str
    changed: bool
    detail: str
    facts: dict[str, Any] | None = None


class FaultFired(ShimEvent, kw_only=True):
    """A fault that another waits for has changed something, for the first time in its cycle."""

    fault: str


class ShimStalled(ShimEvent, kw_only=True):
    """The shim did not run for this long, from `at`."""

    seconds: float


class UndoFailed(ShimEvent, kw_only=True):
    fault: str
    detail: str


class RetirementAsked(ShimEvent, kw_only=True):
    fault: str


class Sample(ShimEvent, kw_only=True):
    """What an instance looks like under load, with the faults still on, or after it has settled."""

    moment: Moment
    alive: bool | None = None
    healthy: bool | None = None
    incapable: str = ""
    """Why the declared capabilities are not there."""
    process: str = ""
    """Changes when the agent restarts."""
    resources: dict[str, float] = msgspec.field(default_factory=dict)
    gauges: dict[str, float] = msgspec.field(default_factory=dict)
    bypasses: tuple[str, ...] = ()
    """HOST:PORT of the connections that have gone around every route so far in this run."""
    retiring: bool = False
    """It is a worker that has been asked to end."""
    cpu_used: float = 0.0
    cpu_awaited: float = 0.0
    """The seconds so far that its processes have run, and that its threads have queued for a CPU."""
    starved: tuple[tuple[float, float], ...] = ()
    """The start and end of each time since the last sample in which it mostly queued for a CPU."""
    children: tuple[dict[str, str], ...] = ()
    """Its child processes that the last sample saw too, each as a fault's `child` would name it."""


class StateSeen(ShimEvent, kw_only=True):
    """The agent showed this id and state in every poll from `since` to `at`."""

    id: str
    state: str
    since: float
    moves: tuple[tuple[str, str], ...] = ()
    """Moves in the agent's own list of past states that no earlier event holds."""
    process: str = ""


class Snapshot(ShimEvent, kw_only=True):
    reason: str
    calls: tuple[str, ...] = ()
    resources: dict[str, float] = msgspec.field(default_factory=dict)
    stacks: tuple[str, ...] = ()


class KitEvent(ShimEvent, kw_only=True):
    """What an agent that uses the kit says of itself. No verdict rests on it."""

    kind: str
    """model, tool, alert or repair; or task, for the end of one."""
    task: int | None = None
    number: int = 0
    """Its place among the events of that task in that agent."""
    action: str = ""
    status: str = ""
    input: str = ""
    error: str = ""
    seconds: float = 0.0
    tokens: int = 0
    repairs: int = 0
    repair_tokens: int = 0
    lost: int = 0
    """How many were dropped before this one, because they came too fast."""


class Sealed(ShimEvent, kw_only=True):
    """The last event of a source. Its `seq` is the number of events before it."""


FromShim = (
    Call
    | FaultActed
    | FaultFired
    | ShimStalled
    | UndoFailed
    | RetirementAsked
    | Sample
    | StateSeen
    | Snapshot
    | KitEvent
    | Sealed
)
FromLoad = TaskSent | TaskEnded | StateRead | Disturbance | Obstacle
FromEngine = RunStarted | ShimJoined | ShimLost | CycleStarted | CycleEnded | Obstacle | Notice | RunEnded
Event = FromEngine | AgentsRestarted | DisturbanceEnded | StepAdded | Explored | FromLoad | FromShim
