"""What the kit's parts raise."""

from pydantic import ValidationError


class Refused(Exception):
    """The work was turned away before any of it was done. Answer 503 or 429, with Retry-After."""

    def __init__(self, reason: str, retry_after: float = 0.0) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class Untrusted(Exception):
    """A reply arrived, and cannot be believed. Raise it in a check."""


class InDoubt(Exception):
    """A write needs a person: it may have happened, or it does not fit what the task wrote before."""


class Stale(Exception):
    """A write rests on a version that is no longer the latest."""


class StepFailed(Exception):
    """No repair helped. The agent may go on in another way; the cause is the last error."""


def describe(error: BaseException) -> str:
    """Pydantic's own text quotes the input, which may be a credential."""
    if isinstance(error, ValidationError):
        return "; ".join(f"{'.'.join(map(str, e['loc'])) or 'value'}: {e['msg']}" for e in error.errors())
    if isinstance(error, Refused | Untrusted | InDoubt | StepFailed):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
