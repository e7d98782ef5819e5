"""The status of a FaultCampaign in a cluster. It is small, and holds no bodies and no answers."""

from typing import Any, Literal, Self

from pydantic import ConfigDict, Field

from chaos_agents.base.model import Model, default

Phase = Literal["Scheduled", "Waiting", "Running", "Paused", "Completed", "Interrupted", "Invalid"]
Verdict = Literal["pass", "fail", "inconclusive"]

_LONGEST_MESSAGE = 1000


def clipped(message: str) -> str:
    return message if len(message) <= _LONGEST_MESSAGE else message[: _LONGEST_MESSAGE - 1] + "…"


class _Reported(Model):
    # A newer operator may report more than this version knows.
    model_config = ConfigDict(extra="ignore")


class Outcomes(_Reported):
    """Tasks, by how they ended."""

    correct: int = 0
    """Every expectation held, in time."""
    wrong: int = 0
    """Presented as a success, but not the expected answer."""
    error: int = 0
    """Failed openly."""
    hang: int = 0
    """No outcome by the deadline."""


class ActiveFault(_Reported):
    """A fault that is on."""

    name: str
    """Its name."""
    kind: str
    """What it does."""
    instances: int
    """How many instances have it."""
    fired: int
    """How many calls or instances it has changed."""


class CurrentStep(_Reported):
    """The step that is running."""

    name: str
    """Its name."""
    activity: str
    """What it is doing, such as load or settle."""
    planned: int
    """How many tasks it sends."""
    tasks: Outcomes
    faults: list[ActiveFault] = Field(default=[])
    """Those that are on."""


class FindingSummary(_Reported):
    """A finding without its evidence, which is in the run's folder."""

    check: str
    """The check that made it."""
    verdict: Verdict
    """What it means for the run."""
    step: str | None = None
    """The step that it belongs to."""
    message: str
    """What was found."""


class RunAccess(_Reported):
    """How `chaos-agents fetch` gets the run's folder."""

    proxy: str
    """The API server's path to the operator."""
    token: str
    """Names this run's folder and no other. So whoever may read the campaign may fetch its run."""
    removed: str | None = None
    """Why the operator no longer has the folder. Absent while it has."""


class StatusCondition(_Reported):
    """A fact that `kubectl wait --for=condition=TYPE` can wait for."""

    type: str
    """`Finished` once the run is over, however it ended. `Passed` if its verdict is pass."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: str
    """The cause, as one word."""
    message: str
    """The cause, as a sentence."""
    last_transition_time: str = Field(json_schema_extra={"format": "date-time"})
    """When `status` last changed."""
    observed_generation: int | None = None
    """The `metadata.generation` that it was set for."""


class EarlierRun(_Reported):
    """A run of this campaign before the latest."""

    number: int = 1
    """What `chaos-agents fetch --run` takes."""
    phase: Phase
    """How it ended."""
    verdict: Verdict | None = None
    """Its verdict."""
    started_at: str | None = Field(default=None, json_schema_extra={"format": "date-time"})
    """When it began."""
    finished_at: str | None = Field(default=None, json_schema_extra={"format": "date-time"})
    """When it was over."""
    run: RunAccess | None = None


class CampaignStatus(_Reported):
    """The campaign's current or latest run."""

    phase: Phase
    """`Scheduled` has not run yet. `Waiting` waits its turn. `Paused` was paused, or waits for a go-ahead.
    `Completed` ran to its end, whatever the verdict. `Interrupted` was stopped, or cut off by the
    loss of its runner or the operator. `Invalid` has mistakes that the API server cannot see, and never
    ran."""
    number: int = 1
    """Counts the campaign's runs."""
    verdict: Verdict | None = None
    """Set when the run is over. A dry run that met no obstacle has none."""
    message: str = ""
    """The state of the run, or the main cause of its verdict."""
    step: CurrentStep | None = None
    tasks: Outcomes = default({})
    """The tasks of the whole run, by how they ended."""
    fired: int = 0
    """How many calls or instances the faults have changed."""
    checks: dict[str, Verdict] = Field(default={})
    """Each check's verdict."""
    findings: list[FindingSummary] = Field(default=[])
    """The first findings, fails first."""
    started_at: str | None = Field(default=None, json_schema_extra={"format": "date-time"})
    """When the run began."""
    finished_at: str | None = Field(default=None, json_schema_extra={"format": "date-time"})
    """When the run was over."""
    next_run_at: str | None = Field(default=None, json_schema_extra={"format": "date-time"})
    """The schedule's next time."""
    plan: list[str] = Field(default=[])
    """What a dry run would hit."""
    crash_looping: list[str] = Field(default=[])
    """The pods that crashed during the run and are not ready yet. Each is named until it is back."""
    history: list[EarlierRun] = Field(default=[])
    """Earlier runs, the latest first."""
    run: RunAccess | None = None
    conditions: list[StatusCondition] = Field(
        default=[],
        json_schema_extra={"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]},
    )
    """`Finished` and `Passed`."""
    observed_generation: int | None = None
    """The `metadata.generation` that this status is about."""

    @classmethod
    def of(cls, campaign: dict[str, Any]) -> Self | None:
        return cls.model_validate(campaign["status"]) if "status" in campaign else None

    @property
    def crash_loop_note(self) -> str:
        return (
            f"These pods crashed during the run and are not ready yet: {', '.join(self.crash_looping)}. "
            "The kubelet waits up to 5 minutes before it starts one again; delete a pod to skip that."
        )

    @property
    def is_final(self) -> bool:
        return self.phase in ("Completed", "Interrupted", "Invalid")
