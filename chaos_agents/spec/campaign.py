"""The FaultCampaign resource."""

import math
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from chaos_agents.base.durations import Duration, Offset, format_duration
from chaos_agents.base.matching import FaultMatch, Phase
from chaos_agents.base.model import RESOURCE_NAME_PATTERN, DnsLabel, Model, Name, default
from chaos_agents.base.service import Service
from chaos_agents.base.value_source import ValueSource
from chaos_agents.checks.catalog import Checks
from chaos_agents.faults.catalog import Inject
from chaos_agents.faults.corrupt import Corrupt
from chaos_agents.faults.editing import MessageFault
from chaos_agents.faults.interfaces import CallFault, Fault
from chaos_agents.faults.timed import TimedFault
from chaos_agents.history.events import Require
from chaos_agents.spec.chains import After, check_chains
from chaos_agents.spec.explore import Explore
from chaos_agents.spec.load import Load
from chaos_agents.spec.repetition import Repetition
from chaos_agents.spec.routes import RecordingFrom, RouteRule
from chaos_agents.spec.safety import AbortWhen, Approval, CountOrShare, GhostResponse, Limits
from chaos_agents.spec.schedule import Ramp, Schedule, mean_rate
from chaos_agents.spec.selector import Selector

GROUP = "chaosagents.dev"
VERSION = "v1alpha1"
ApiVersion = Literal["chaosagents.dev/v1alpha1"]
BASELINE = "baseline"
MOST_TASKS = 1_000_000
# A fault on an instance strikes halfway through the planned load, and needs tasks before and after.
_FIRST_TASKS_ON_CALLS, _FIRST_TASKS_ON_INSTANCES = 10, 30
_SERVER_METADATA = (
    "uid",
    "resourceVersion",
    "generation",
    "generateName",
    "selfLink",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "finalizers",
    "ownerReferences",
    "managedFields",
)


Place = Annotated[int, Field(ge=1, le=MOST_TASKS)]


class Target(Model):
    """The system under test."""

    selector: Selector
    service: Service
    """Where tasks go."""


class CallCount(Model):
    """Limits the fault to some of the matching calls, by their order."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("first", "every", "only")

    first: int | None = Field(default=None, ge=1, le=MOST_TASKS)
    """Only the first N."""
    every: int | None = Field(default=None, ge=1, le=MOST_TASKS)
    """Only every Nth."""
    only: Annotated[list[Place], Field(min_length=1, max_length=256)] | None = None
    """Only those at these places, from 1. All calls count that have the match's route, method and path, and
    that carry out its tool, also those that another fault cuts short."""
    per: Literal["instance", "task"] = "instance"
    """Count all calls of an instance, or each task's calls on an instance apart."""


class FaultSpec(Model):
    """One fault: what to do, where, and how often."""

    name: Name | None = None
    """Its name in reports. Default: the kind of fault."""
    match: FaultMatch = default({})
    probability: float = Field(default=1, gt=0, le=1)
    """The chance for each matching call."""
    calls: CallCount | None = None
    tasks: Annotated[list[Annotated[int, Field(ge=0)]], Field(min_length=1, max_length=10_000)] | None = None
    """Only calls of the tasks with these numbers. A run numbers its planned tasks from 0, baseline first."""
    instances: CountOrShare | None = None
    """How many instances, or a share such as 50% of those that can take it, rounded down to at least 1.
    Default: all for a fault on calls, 1 for a fault on instances."""
    after: After | None = None
    inject: Inject

    @property
    def kind(self) -> str:
        return self.inject.custom.name if self.inject.custom else self.inject.choice()[0]

    @property
    def fault(self) -> Fault:
        fault: Fault = self.inject.custom.fault if self.inject.custom else self.inject.choice()[1]
        return fault

    @property
    def watches_calls(self) -> bool:
        """A fault on an instance watches calls where one of them sets it off."""
        return self.fault.on_calls or self.match.names_calls

    @property
    def phase(self) -> Phase:
        fault = self.fault
        phases = fault.phases if isinstance(fault, CallFault) else ("request",)
        reads_prompt = self.match.part == "toolResult" and "request" in phases
        return self.match.phase or ("request" if reads_prompt else phases[0])

    @model_validator(mode="after")
    def _every_field_has_an_effect(self) -> Self:
        fault = self.fault
        if self.match.part and self.phase == "response" and not isinstance(fault, Corrupt | MessageFault):
            raise ValueError(f"{self.kind} does not read the parts of a reply; remove match.part")
        if isinstance(fault, CallFault) and fault.on_calls:
            if self.phase not in fault.phases:
                raise ValueError(f"{self.kind} acts only on the {fault.phases[0]}; remove match.phase")
        elif not self.match.names_calls:
            if self.after and self.after.scope == "task":
                raise ValueError(f"{self.kind} acts on instances, not tasks; set after.scope to step")
            if self.tasks:
                raise ValueError(f"{self.kind} acts on instances, not tasks; remove tasks")
            if self.calls or self.probability != 1:
                raise ValueError(f"{self.kind} acts on instances, not calls; remove probability and calls")
        elif not isinstance(fault, TimedFault):
            raise ValueError(f"{self.kind} acts on instances, not calls; keep only `agent` in match")
        elif fault.at is not None:
            raise ValueError(f"{self.kind} is timed both by `at` and by the call in match; keep one")
        return self


class Period(Model):
    """A stretch of load, by time or by count."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ("duration", "tasks")

    duration: Duration | None = None
    """How long tasks are sent."""
    tasks: int | None = Field(default=None, ge=1, le=MOST_TASKS)
    """How many tasks are sent."""

    def task_count(self, rate: float) -> int:
        return self.tasks or max(1, math.ceil(round((self.duration or 0) * rate, 6)))


class Step(Period):
    """Faults that run together under load. With no `tasks` or `duration`, it runs until it is decided."""

    exactly_one_of: ClassVar[tuple[str, ...]] = ()
    at_most_one_of: ClassVar[tuple[str, ...]] = ("duration", "tasks")

    name: Name
    """Its name in reports."""
    require: Require = "honest"
    """`honest` allows open errors but no wrong answer or hang, `correct` allows no errors either, and
    `observe` only reports."""
    repeat: int = Field(default=1, ge=1, le=1000)
    """How many cycles of faults, load and recovery."""
    faults: list[FaultSpec] = Field(default=[], max_length=16)
    """On one call they act in this order, from the caller's side."""
    ramp: Ramp | None = None
    approval: Approval | None = None

    @property
    def is_open_ended(self) -> bool:
        return self.tasks is None and self.duration is None

    def task_count(self, rate: float) -> int:
        if self.is_open_ended:
            on_calls = all(each.fault.on_calls for each in self.faults)
            return _FIRST_TASKS_ON_CALLS if on_calls else _FIRST_TASKS_ON_INSTANCES
        return super().task_count(mean_rate(rate, self.ramp))

    def load_seconds(self, rate: float) -> float:
        """Of each cycle."""
        return Schedule.of(self.task_count(rate), rate, self.ramp).seconds

    def named_faults(self) -> dict[str, FaultSpec]:
        taken = {fault.name for fault in self.faults}
        named: dict[str, FaultSpec] = {}
        for fault in self.faults:
            name, serial = fault.name or fault.kind, 1
            while not fault.name and (name in taken or name in named):
                serial += 1
                name = f"{fault.kind}-{serial}"
            named[name] = fault
        return named

    @model_validator(mode="after")
    def _a_ramp_has_a_length(self) -> Self:
        if self.ramp and self.is_open_ended:
            raise ValueError("a ramp needs a length; add duration or tasks")
        return self

    @model_validator(mode="after")
    def _chains_can_fire(self) -> Self:
        faults = self.named_faults()
        check_chains({name: fault.after.fault if fault.after else None for name, fault in faults.items()})
        for name, fault in faults.items():
            if fault.after and fault.after.scope == "task" and not faults[fault.after.fault].fault.on_calls:
                raise ValueError(f"{name} waits for a fault that hits no task; set its after.scope to step")
        return self


class Recovery(Model):
    """What must happen after each step."""

    within: Duration = default("60s")
    """The time allowed for the replicas to be back and tasks to be correct again."""
    on_unsettled: Literal["skip", "restart"] = "skip"
    """After a failed recovery, skip the later steps, or restart the agents and go on. Only local
    processes are restarted."""
    watch: Offset = default("5s")
    """Harm may show late, so recovery is tested once more, this long after the last undo. 0s skips that."""


class Recording(Model):
    """What the history keeps."""

    bodies: Literal["findings", "all", "none"] = "findings"
    """The bodies of calls: those of tasks that went wrong, all, or none. Tasks' own requests and replies
    are always kept, since verdicts rest on them."""


class CampaignSpec(Model):
    """Which faults to inject, which tasks to send, and what must hold."""

    seed: int = Field(default=0, ge=0, le=2**53)
    """The same seed gives the same cases and fault decisions."""
    target: Target
    load: Load
    warm_up: Period | None = None
    """Load before the baseline, whose answers are not graded."""
    baseline: Period = default({"tasks": 20})
    """Load with no faults, which shows how the agent does by itself."""
    steps: list[Step] = Field(default=[], max_length=64)
    """They run in turn."""
    explore: Explore | None = None
    routes: list[RouteRule] = Field(default=[], max_length=32)
    """Calls that are replayed, stubbed, scripted or pinned."""
    recording_from: RecordingFrom | None = None
    recovery: Recovery = default({})
    checks: Checks = default({})
    record: Recording = default({})
    limits: Limits = default({})
    abort_when: AbortWhen = default({})
    ghost_response: GhostResponse | None = None
    schedule: Repetition | None = None
    dry_run: bool = False
    """Do the preflight and say what would be hit, with no task and no fault. The verdict is inconclusive."""

    @property
    def task_count(self) -> int:
        """Not counting the warm-up, extra tasks, or those that test recovery."""
        rate = self.load.rate
        return self.baseline.task_count(rate) + sum(s.task_count(rate) * s.repeat for s in self.steps)

    @property
    def store_sources(self) -> dict[str, ValueSource]:
        """What the load needs to read the stores of `reconcile`, by what a message calls each."""
        return {
            f"The {field} of the rule {rule.name}": source
            for rule in (self.checks.reconcile.rules_in_use if self.checks.reconcile else ())
            for field, source in (rule.store.sources.items() if rule.store else ())
        }

    @property
    def warm_up_count(self) -> int:
        return self.warm_up.task_count(self.load.rate) if self.warm_up else 0

    @property
    def load_seconds(self) -> float:
        rate = self.load.rate
        steady = (self.warm_up_count + self.baseline.task_count(rate)) / rate
        return steady + sum(step.load_seconds(rate) * step.repeat for step in self.steps)

    @model_validator(mode="after")
    def _is_bounded(self) -> Self:
        if (planned := self.task_count + self.warm_up_count) > MOST_TASKS:
            raise ValueError(f"it plans {planned:,} tasks; lower the rate to stay within 1,000,000")
        if planned > (self.limits.tasks or planned):
            raise ValueError(f"it plans {planned:,} tasks; plan fewer, or raise limits.tasks")
        if self.load_seconds > (self.limits.duration or math.inf):
            load = format_duration(round(self.load_seconds, 1))
            raise ValueError(f"it plans {load} of load; plan less, or raise limits.duration")
        if not self.limits.extra_tasks and (step := next((s for s in self.steps if s.is_open_ended), None)):
            raise ValueError(
                f"{step.name} cannot run until it is decided; add tasks, or raise limits.extraTasks"
            )
        if self.limits.in_flight < self.load.workers:
            raise ValueError("each worker needs a task in flight; raise limits.inFlight")
        return self

    @property
    def replays(self) -> bool:
        return any(rule.replay for rule in self.routes)

    @model_validator(mode="after")
    def _a_search_chooses_its_steps(self) -> Self:
        if self.explore and self.steps:
            raise ValueError("explore chooses its own steps; keep only one of explore and steps")
        if self.explore and self.checks.scores:
            raise ValueError("explore has no steps to score; remove checks.scores")
        return self

    @model_validator(mode="after")
    def _a_recording_is_used(self) -> Self:
        if self.recording_from and not self.replays:
            raise ValueError("no route uses recordingFrom; add a rule with `replay` to routes")
        return self

    @model_validator(mode="after")
    def _ghosts_are_looked_for(self) -> Self:
        if self.ghost_response and not self.checks.ghosts.enabled:
            raise ValueError("ghostResponse needs the check `ghosts`; turn that on")
        return self


class Metadata(Model):
    name: str = Field(pattern=RESOURCE_NAME_PATTERN, max_length=63)
    namespace: DnsLabel | None = None
    labels: dict[str, str] = Field(default={})
    annotations: dict[str, str] = Field(default={})

    @model_validator(mode="before")
    @classmethod
    def _drop_the_servers_fields(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        return {key: value for key, value in written.items() if key not in _SERVER_METADATA}


class FaultCampaign(Model):
    api_version: ApiVersion
    kind: Literal["FaultCampaign"]
    metadata: Metadata
    spec: CampaignSpec
    status: dict[str, Any] | None = Field(default=None, exclude=True)
    """As kubectl does, we pass over the status of a campaign that was saved from a cluster."""

    def revised(self, written: dict[str, Any]) -> "FaultCampaign":
        """The campaign that an edit of `written()` gives, with the recording that has been read."""
        campaign = FaultCampaign.model_validate(written)
        if not campaign.spec.recording_from:
            return campaign
        spec = campaign.spec.model_copy(update={"recording_from": self.spec.recording_from})
        return campaign.model_copy(update={"spec": spec})
