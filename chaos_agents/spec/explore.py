"""The settings of a search for weak points."""

from pydantic import Field, field_validator

from chaos_agents.base.durations import Duration
from chaos_agents.base.errors import suggest
from chaos_agents.base.matching import CallMatch
from chaos_agents.base.model import Model, Name, default

SEARCHED_FAULTS = (
    *("httpError", "rateLimit", "drop", "dropReply", "hang", "lateDelivery", "duplicate", "delay", "corrupt"),
    *("brokenFormat", "partialResult", "toolError", "wrongId", "cutStream", "stallStream", "streamError"),
    *("falseCompletion", "wrongTool", "badArguments", "repeatToolCall", "emptyReply", "refuse"),
    *("loseAck", "serverError", "staleResult"),
    *("kill", "retire", "killMidRetirement", "freeze"),
)


class SearchBudget(Model):
    """The search ends at the first of these. Each counts from the start of the baseline."""

    duration: Duration = default("5m")
    """The time."""
    tasks: int = Field(default=20_000, ge=1, le=1_000_000)
    """All tasks, with those that test recovery."""
    tokens: int | None = Field(default=None, ge=1, le=10**12)
    """Input and output tokens, as the models' replies state them. Replayed ones are free."""


class Explore(Model):
    """Searches for the smallest sets of faults that break the system. The campaign then has no steps."""

    budget: SearchBudget = default({})
    faults: list[Name] = Field(default=[], max_length=64)
    """The kinds of fault to try. Default: all that the search knows."""
    spare: list[CallMatch] = Field(default=[], max_length=32)
    """Calls that get no fault, by agent, route, method, path or tool. An agent that is named alone is not
    killed or retired either, and nor are its child processes."""
    depth: int = Field(default=3, ge=1, le=6)
    """The most faults in one plan."""
    cases: int = Field(default=4, ge=1, le=64)
    """How many cases of each kind of task are used. The seed chooses them."""
    require_retry: bool = False
    """A task must come out correct where one call is answered with 503, once. Otherwise that is a note."""
    exposure: bool = False
    """Also try faults that no agent could survive, and report what they do without failing the run."""
    stop_after: int | None = Field(default=None, ge=1, le=1000)
    """End the search at this many findings."""

    @field_validator("faults")
    @classmethod
    def _are_searched(cls, kinds: list[str]) -> list[str]:
        for kind in kinds:
            if kind not in SEARCHED_FAULTS:
                raise ValueError(f"the search does not try {kind}; {suggest(kind, SEARCHED_FAULTS)}")
        return kinds

    @field_validator("spare")
    @classmethod
    def _need_no_bodies(cls, matches: list[CallMatch]) -> list[CallMatch]:
        if any(match.contains for match in matches):
            raise ValueError("a fault's site is not told by its text; remove `contains`")
        return matches
