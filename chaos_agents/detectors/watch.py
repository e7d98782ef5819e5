"""A step, a rule, and the watch that shows the one to the other."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(slots=True)
class Step:
    """One call of a model or a tool. Another agent counts as a tool."""

    type: Literal["model", "tool"]
    action: str
    """The tool's name, or the model's."""
    input: str = ""
    """The arguments, or what is new in the prompt; or a digest of that. Only equality counts."""
    at: float = 0.0
    """When it began, in seconds on any one clock."""
    is_poll: bool = False
    """It waits for something, and so may well get the same output many times."""

    # Known once it has ended.
    seconds: float = 0.0
    output: str = ""
    """Or a digest. Leave out what differs in every reply, such as ids."""
    error: str = ""
    """Why it failed. Empty for a success."""
    status: int = 0
    """The HTTP status, if there was one."""
    retry_after: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    malformed: str = ""
    """What `why_malformed` says of a model's reply."""


@dataclass(frozen=True, slots=True)
class Alert:
    rule: str
    message: str


class Rule:
    """Watches one task. Each method says what is wrong, or gives None. Override those that you need."""

    name: str

    def before(self, step: Step) -> str | None:
        """Keeps nothing, since the step may never be made."""
        return None

    def during(self, step: Step, now: float) -> str | None:
        return None

    def after(self, step: Step) -> str | None:
        return None

    def finish(self, claims_success: bool) -> str | None:
        return None


class Watch:
    """Rules keep state, so each task needs a watch and rules of its own."""

    def __init__(self, rules: Iterable[Rule]) -> None:
        self._rules = tuple(rules)

    def before(self, step: Step) -> list[Alert]:
        return [Alert(rule.name, said) for rule in self._rules if (said := rule.before(step))]

    def during(self, step: Step, now: float) -> list[Alert]:
        return [Alert(rule.name, said) for rule in self._rules if (said := rule.during(step, now))]

    def after(self, step: Step) -> list[Alert]:
        return [Alert(rule.name, said) for rule in self._rules if (said := rule.after(step))]

    def finish(self, claims_success: bool) -> list[Alert]:
        return [Alert(rule.name, said) for rule in self._rules if (said := rule.finish(claims_success))]

    def feed(self, step: Step) -> list[Alert]:
        """For a step that is already over."""
        return list(dict.fromkeys(self.before(step) + self.after(step)))
