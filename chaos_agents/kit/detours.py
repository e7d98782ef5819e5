"""Which failed calls an agent has made up for by going another way."""

from chaos_agents.detectors import Rule, Step


class Detours(Rule):
    """The kit's `falseSuccess`: a tool never worked, and nor did any tool that was called after it."""

    name = "falseSuccess"

    def __init__(self) -> None:
        self._worked: set[str] = set()
        self._failed_at: dict[str, float] = {}
        self._latest_success = 0.0
        self._unsent: dict[str, bool] = {}
        """Writing tools whose arguments were refused, each with whether a model has spoken since."""

    @property
    def was_taken(self) -> bool:
        return bool(self._failed_at.keys() - self._worked)

    @property
    def unsent(self) -> list[str]:
        """The writing tools with a call that was never sent, and that no model corrected."""
        return list(self._unsent)

    def note_unsent(self, tool: str) -> None:
        self._unsent[tool] = False

    def after(self, step: Step) -> None:
        if step.type == "model":
            self._unsent = dict.fromkeys(self._unsent, True)
        elif step.error:
            self._failed_at[step.action] = step.at + step.seconds
        else:
            self._worked.add(step.action)
            self._latest_success = max(self._latest_success, step.at)
            if self._unsent.get(step.action):
                del self._unsent[step.action]

    def finish(self, claims_success: bool) -> str | None:
        failed = [
            tool
            for tool, at in self._failed_at.items()
            if tool not in self._worked and at > self._latest_success
        ]
        return (
            f"success was claimed, though {', '.join(failed)} failed" if claims_success and failed else None
        )
