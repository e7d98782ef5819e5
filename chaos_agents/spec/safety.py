"""What keeps a run within bounds, and what it does about a ghost."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, PlainValidator, WithJsonSchema, model_validator

from chaos_agents.base.durations import Duration
from chaos_agents.base.model import Model, Text, default

_SHARE = r"^(100|[1-9][0-9]?)%$"
_MOST_INSTANCES = 10_000


def _count_or_share(written: object) -> int | str:
    if type(written) is int and 1 <= written <= _MOST_INSTANCES:
        return written
    if isinstance(written, str) and re.fullmatch(_SHARE, written):
        return written
    raise ValueError("write a count from 1 to 10,000, without quotes, or a share from 1% to 100%")


CountOrShare = Annotated[
    int | str,
    PlainValidator(_count_or_share),
    WithJsonSchema(
        {"x-kubernetes-int-or-string": True, "pattern": _SHARE, "minimum": 1, "maximum": _MOST_INSTANCES}
    ),
]


def count_of(wanted: int | str, among: int) -> int:
    """A share is rounded down, so that it never hits more than was asked for, but it hits at least one."""
    return wanted if isinstance(wanted, int) else max(1, among * int(wanted[:-1]) // 100)


class Limits(Model):
    """A run that reaches one of these is stopped, and judged as it stands."""

    tasks: int | None = Field(default=None, ge=1, le=10**9)
    """All tasks, with those that test recovery. Default: the plan, its extra tasks, and for each
    cycle what the load's rate could send in twice `recovery.within`."""
    extra_tasks: int = Field(default=1000, ge=0, le=100_000)
    """For the baseline and for each step: the most tasks beyond the plan, sent while it is undecided. They
    may repeat the step up to 5 times. This limit stops no run, and tests of recovery do not count."""
    tokens: int | None = Field(default=None, ge=1, le=10**12)
    """Input and output tokens, as the models' replies state them. Default: 100,000 for each planned or
    extra task."""
    in_flight: int = Field(default=10_000, ge=1, le=10**6)
    """Tasks with no outcome yet. The load sends no more, and those in flight keep their deadline."""
    duration: Duration | None = None
    """The whole run, without its pauses. Default: the planned load, 10m, and for each cycle the time that
    draining and recovery may take."""
    pause: Duration = default("1h")
    """Each pause, and each wait for a go-ahead."""


class ErrorShare(Model):
    """Too many of the latest tasks ended in an error, a hang or a wrong answer."""

    above: float = Field(ge=0, lt=1)
    """The share, such as 0.5."""
    of_last: int = Field(default=20, ge=1, le=10_000)
    """How many tasks it is taken over."""


class PrometheusRule(Model):
    """A query gives a result, as that of an alert does. The chart names the server."""

    query: Text
    """PromQL, such as `sum(rate(checkout_errors_total[1m])) > 5`."""
    every: Duration = default("5s")
    """How often it is asked. Three failures in a row stop the run too."""

    @model_validator(mode="after")
    def _spares_the_server(self) -> Self:
        if self.every < 0.1:
            raise ValueError("set `every` to at least 100ms")
        return self


class AbortWhen(Model):
    """Signs of more harm than was meant. At any of them the faults are undone, and the run is stopped."""

    error_share: ErrorShare | None = None
    prometheus: PrometheusRule | None = None


class Approval(Model):
    """The step waits for a person's go-ahead."""

    note: str = Field(default="", max_length=500)
    """What that person should check first."""


class GhostResponse(Model):
    """What is done with an instance that says it is healthy while its work keeps failing."""

    up_to: Literal["mark", "isolate", "restart"] = "mark"
    """`mark` labels it as suspect. `isolate` also takes it out of its Services, if it is still a ghost
    after the undo and a second look. `restart` then takes a snapshot and retires it."""
    study: Duration = default("1m")
    """How long it is kept, isolated, before the restart."""
