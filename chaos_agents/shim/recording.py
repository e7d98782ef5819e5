"""What is kept of a call's headers and bodies."""

from collections.abc import Iterator, Sequence

from chaos_agents.base.credentials import shortened
from chaos_agents.base.scrubber import Scrubber
from chaos_agents.history import events
from chaos_agents.protocols.messages import Request, Unreadable
from chaos_agents.protocols.view import Protocol
from chaos_agents.shim.reach import Meeting, Outcome, why_lost
from chaos_agents.shim.tap import Tap

_LONGEST_TEXT = 16 * 1024
# More is captured than kept, so that the cut can fall between words.
CAPTURED = _LONGEST_TEXT + 4096
_KEPT_HEADERS = frozenset({"content-type", "content-encoding", "traceparent", "x-stainless-retry-count"})


def why_unread(request: Request, text: str, tap: Tap | None) -> str:
    """No marker or `match.contains` is found in a body that the shim cannot read."""
    if not text and request.body:
        try:
            request.content()
        except Unreadable as cause:
            return f"the request passed unread: {cause}"
    return "the reply is larger than 8 MiB" if tap and tap.is_too_large else ""


def learn_credentials(protocol: Protocol, text: str, tap: Tap | None, scrubber: Scrubber, kept: bool) -> None:
    """From what the engine does not get: a reply's headers, and bodies that are not `kept`."""
    if tap:
        scrubber.learn(tap.response.headers)
    if not kept and not protocol.is_model:
        scrubber.learn_text(f"{text[:CAPTURED]}\n{tap.text()[:CAPTURED] if tap else ''}")


def keep_bodies(event: events.Call, request: Request, text: str, tap: Tap | None) -> None:
    if tap:
        event.response = shortened(tap.text(), _LONGEST_TEXT)
    query = request.target.partition("?")[2]
    event.request = shortened(f"?{query}\n{text[:CAPTURED]}" if query else text, _LONGEST_TEXT)
    lowered = ((name.lower(), value) for name, value in request.headers)
    event.headers = {name: shortened(value, 256) for name, value in lowered if name in _KEPT_HEADERS}


def finished(
    meetings: Sequence[Meeting], outcome: Outcome, scrubber: Scrubber, keeps_edits: bool
) -> Iterator[events.FaultMark]:
    for position, meeting in enumerate(meetings):
        mark = meeting.mark
        if call := meeting.call:
            lost = why_lost(meeting, meetings[position + 1 :], outcome)
            mark.changed = call.has_changed and not lost
            mark.note = lost if call.has_changed else call.note
            mark.altered_request = mark.changed and call.phase == "request" and bool(call.edits)
            for edit in call.edits:
                # A damaged credential is still most of the real one.
                scrubber.learn((edit.at.rpartition(".")[2], value) for value in (edit.before, edit.after))
            if keeps_edits and mark.changed:
                mark.edits = tuple(call.edits)
        yield mark
