"""Whether what a fault made of a message got to its recipient. If not, the fault has tested nothing."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from chaos_agents.faults.differences import overwrites
from chaos_agents.faults.interfaces import Call, Effect
from chaos_agents.history.events import FaultMark
from chaos_agents.protocols.messages import Chunks, Response

WHOLE = math.inf
_ADVICE = "put the two in separate steps, or on different calls"


@dataclass(slots=True)
class Meeting:
    """A fault's part in one call. `call` is there if it was applied to the call itself."""

    mark: FaultMark
    call: Call | None = None
    effect: Effect | None = None
    is_copy: bool = False
    """Another fault sent this request again, and the caller gets no reply to it."""
    has_replied: bool = False
    first_edit_end: float = WHOLE
    """How many bytes of the fault's reply hold its first edit."""

    def watched(self, response: Response) -> Response:
        """The fault's reply, to pass on in its place."""
        self.has_replied = True
        if response.rest is None or not self.call or self.call.phase != "response":
            return response
        return replace(response, rest=self._counted(self.call, response.rest, len(response.body)))

    async def _counted(self, call: Call, chunks: Chunks, size: int) -> Chunks:
        # A stream that was edited as a whole shows an edit by its new value.
        values = [json.dumps(edit.after, ensure_ascii=False).encode(errors="replace") for edit in call.edits]
        async for chunk in chunks:
            size += len(chunk)
            is_first = call.edits and self.first_edit_end == WHOLE
            if is_first and (not values or any(value in chunk for value in values)):
                self.first_edit_end = size
            yield chunk


@dataclass(frozen=True, slots=True)
class Outcome:
    was_sent: bool
    """The request left the shim."""
    delivered: float
    """How many bytes of the reply the caller was sent."""
    detail: str


def why_lost(meeting: Meeting, later: Sequence[Meeting], outcome: Outcome) -> str:
    """Empty where the change arrived, and for a fault that works by holding back."""
    call = meeting.call
    if call is None or not call.has_changed:
        return ""
    if call.edits and call.phase == "request":
        cause = _culprit(later, "request") or outcome.detail
        unsent = f"the request that it edited was never sent: {cause}"
        return _why_overwritten(call, later) if outcome.was_sent else unsent
    if not call.edits and not (meeting.effect == "fails" and meeting.has_replied):
        return ""
    lost = "the caller never got its " + ("edit" if call.edits else "reply")
    if meeting.is_copy:
        return f"{lost}, which answered a copy of the request"
    outer = [each for each in later if not each.is_copy]
    for each in outer:
        if each.call and each.call.phase == "response" and each.call.has_changed:
            passed = 0 if each.effect == "fails" else each.call.cut_at
            if passed is not None and passed < meeting.first_edit_end:
                return f"{lost}: {each.mark.name} kept it back; {_ADVICE}"
    if outcome.delivered >= meeting.first_edit_end:
        return _why_overwritten(call, outer)
    return f"{lost}: {_culprit(outer, 'response') or outcome.detail or 'the run ended first'}"


def _why_overwritten(call: Call, later: Sequence[Meeting]) -> str:
    """Empty unless later faults replaced what each of the call's edits had made."""
    edits = [
        (each.mark.name, edit)
        for each in later
        if each.call and each.call.phase == call.phase and not each.is_copy
        for edit in each.call.edits
    ]
    writers = [next((name for name, edit in edits if overwrites(edit, own)), "") for own in call.edits]
    return f"{writers[0]} overwrote its edit; {_ADVICE}" if writers and all(writers) else ""


def why_unanswered(others: Sequence[Meeting], detail: str) -> str:
    """For a fault on replies, where none came."""
    return f"no reply came for it to act on: {_culprit(others) or detail}"


def _culprit(meetings: Sequence[Meeting], phase: str | None = None) -> str:
    for each in reversed(meetings):
        is_at_work = each.call and each.call.has_changed and phase in (None, each.call.phase)
        if is_at_work and each.effect in ("fails", "delays"):
            return f"{each.mark.name} kept it back; {_ADVICE}"
    return ""
