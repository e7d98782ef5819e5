"""Decides where a task's requests take a fresh id, its marker, or an id from an earlier reply."""

import re
from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import Any, Literal

from chaos_agents.base.identity import UUID_OR_HEX
from chaos_agents.learning.documents import Leaf, leaves, squeezed
from chaos_agents.learning.requests import Request, Slot

Kind = Literal["session", "request", "doubtful"]
"""A doubtful id may as well name a record that the agent must find."""

MARKER = "$(task.marker)"
_KINDS: dict[Kind, re.Pattern[str]] = {
    "session": re.compile(r"(session|thread|conversation|chat|context)(id|key|uuid)?"),
    "request": re.compile(r"(request|message|correlation|run|job|task)(id|uuid)|idempotencykey|nonce"),
    "doubtful": re.compile(r"id|uuid|user(id)?"),
}
_FREE_TEXT = re.compile(r"ref(erence)?|note|comment|tag|marker")
_UUID = re.compile(UUID_OR_HEX)


def _ids(requests: Sequence[Request]) -> Iterator[tuple[Slot, Kind]]:
    """Those that are still as the user wrote them."""
    slots = [slot for request in requests for slot in request.slots()]
    named = {slot.text for slot in slots if slot.place != "path"}
    for slot in slots:
        name = "messageid" if slot.name == "id" and slot.role else squeezed(slot.name)
        # /chat/completions holds no id.
        is_word = slot.place == "path" and not (_is_id_like(slot) or slot.text in named)
        if not is_word and "$(" not in slot.text and not re.search(r"\s", slot.text):
            yield from ((slot, kind) for kind, pattern in _KINDS.items() if pattern.fullmatch(name))


def _is_id_like(slot: Slot) -> bool:
    return bool(slot.placeholder or re.search(r"\d", slot.text)) and not re.fullmatch(r"v\d+", slot.text)


def with_fresh_ids(requests: Sequence[Request], *kinds: Kind) -> list[Request]:
    """Values that were equal stay equal, and those of one name that differed still differ."""
    requests = deepcopy(list(requests))
    fresh: dict[str, str] = {}
    taken: set[tuple[str, str]] = set()
    for slot, kind in list(_ids(requests)):
        if kind in kinds and isinstance(slot.value, str):
            if slot.text not in fresh:
                # A resumed session keeps its uuid, and must not repeat a request's id.
                wanted = "$(task.uuid)" if kind == "session" or _UUID.fullmatch(slot.text) else "$(task.id)"
                is_taken = (squeezed(slot.name), wanted) in taken
                fresh[slot.text] = f"$(task.id)-{len(fresh)}" if is_taken else wanted
                taken.add((squeezed(slot.name), wanted))
            slot.put(fresh[slot.text])
    return requests


def has_fixed_session(requests: Sequence[Request]) -> bool:
    return any(kind == "session" for _, kind in _ids(requests))


def names_its_user(requests: Sequence[Request]) -> bool:
    return any(squeezed(slot.name).startswith("user") for slot, _ in _ids(requests))


def with_marker(requests: Sequence[Request]) -> list[Request]:
    """Tasks that share a session are meant to see each other's words, and so get none."""
    requests = deepcopy(list(requests))
    for request in () if has_fixed_session(requests) else requests:
        free = (s for s in request.slots() if s.place != "path" and _FREE_TEXT.fullmatch(squeezed(s.name)))
        if question := request.question():
            question.add_sentence(f"Reference {MARKER}.")
        elif slot := next((slot for slot in free if isinstance(slot.value, str)), None):
            slot.put(MARKER)
    return requests


def shares_session(earlier: Sequence[Request], request: Request) -> bool:
    """An id of a request links two only where they ask different things of it."""
    known = {slot.text for slot, kind in _ids(earlier) if kind != "doubtful"}
    is_repeat = str(request) == str(earlier[-1])
    return request.keeps_cookies or any(
        slot.text in known and (kind == "session" or (kind == "request" and not is_repeat))
        for slot, kind in _ids([request])
    )


def open_slots(earlier: Sequence[Request], request: Request) -> list[Slot]:
    """The ids that an earlier reply may have to supply, since no earlier request has their like."""
    sent = [slot for each in earlier for slot in each.slots() if slot.text and not slot.placeholder]
    names = {squeezed(slot.name) for slot in sent if slot.place != "path" or _is_id_like(slot)}
    names -= {squeezed(slot.name) for slot in sent if "$(" in slot.text}
    return [
        slot
        for slot in request.slots()
        if slot.placeholder
        or (
            squeezed(slot.name) not in names
            and "$(" not in slot.text
            and (_is_id_like(slot) if slot.place == "path" else _names_an_id(slot))
        )
    ]


def _names_an_id(slot: Slot) -> bool:
    name = squeezed(slot.name)
    return bool(_KINDS["session"].fullmatch(name) or re.search(r"[_-](?i:id)$|[a-z]Id$", slot.name))


def carry(earlier: Sequence[Request], replies: Sequence[Any], request: Request) -> bool:
    """Makes the earlier requests save the ids that this one needs, and says whether there were any."""
    is_linked = False
    for slot in open_slots(earlier, request):
        for source, reply in reversed(list(zip(earlier, replies, strict=True))):
            if leaf := _source_of(slot, source, reply):
                name = re.sub(r"[^a-z0-9]+", "_", (slot.placeholder or slot.name).lower()).strip("_")
                source.save[name] = {"at": leaf.path}
                slot.put(f"$({name})")
                is_linked = True
                break
    return is_linked


def _source_of(slot: Slot, source: Request, reply: Any) -> Leaf | None:
    wanted = {squeezed(slot.name), squeezed(slot.placeholder)} - {""}
    wanted |= {f"{name}id" for name in wanted} | {f"access{name}" for name in wanted}
    found = sorted(leaves(reply), key=lambda leaf: leaf.path.count(".") + leaf.path.count("["))
    if named := [leaf for leaf in found if squeezed(leaf.name) in wanted]:
        return named[0]
    made = squeezed(source.segments[-1] or source.segments[-2]).removesuffix("s")
    if f"{made}id" in wanted or slot.placeholder or (slot.place == "path" and source.method == "POST"):
        plain = [leaf for leaf in found if leaf.name == "id" and (f"{made}id" in wanted or slot.placeholder)]
        of_work = [leaf for leaf in found if _KINDS["request"].fullmatch(squeezed(leaf.name))]
        return next(iter(plain or of_work), None) if slot.name != "Authorization" else None
    return None
