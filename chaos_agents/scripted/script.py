"""The script that users write for the scripted model."""

from typing import Annotated, Any, Literal

from pydantic import Field

from chaos_agents.base.lookup import Regex
from chaos_agents.base.model import Model, Text, default

Outcome = Literal["none", "succeeded", "empty", "failed"]


class ScriptCondition(Model):
    """When a line of a script applies. All that is given must hold. Named groups become values."""

    question: Regex | None = None
    """Found in the user's last message."""
    prompt: Regex | None = None
    """Found in the texts of the whole request, the system prompt included."""
    result: Regex | None = None
    """Found in the latest result of a tool."""
    outcome: Outcome | None = None
    """Of the latest call since the question. `none`: no tool was called."""


class ScriptedCall(Model):
    """A call that is made once for each question, if the tool is offered."""

    when: ScriptCondition = default({})
    tool: Text
    """The tool's name."""
    arguments: dict[str, Any] = Field(default={}, max_length=64)
    """Texts in them may hold `$(NAME)`. Required arguments that are left out come from the question."""


class ScriptedAnswer(Model):
    """What the model says once it has nothing more to call."""

    when: ScriptCondition = default({})
    say: Annotated[str, Field(min_length=1, max_length=65536)]
    """May hold `$(question)`, `$(result)`, and `$(NAME)` for a value or a field of a result.
    `$(NAME:,)` groups a number's digits. The answer is passed over where one of them is unknown."""


class Script(Model):
    """The scripted model. Where the script is silent, it calls the tools that fit the question, states their
    results, and admits it when one failed."""

    values: dict[str, Regex] = Field(default={}, max_length=32)
    """What to read from the question, by name: the regex's first group, or its whole match.
    A tool's argument of the same name gets the value."""
    calls: list[ScriptedCall] | None = Field(default=None, max_length=32)
    """Made in this order, in place of the model's own choice, until one fails. With `[]` it calls nothing."""
    answers: list[ScriptedAnswer] = Field(default=[], max_length=32)
    """The first that applies is given."""
