"""Keeps long replies out of the history, once they have been graded whole."""

import re

from chaos_agents.base.identity import TaskNames
from chaos_agents.grading.answer import Answer, Asked
from chaos_agents.history.events import TaskEnded, TaskSent

LONGEST_REPLY = 32 * 2**20
"""In bytes. The load reads no more, and the task is ungraded."""
LONGEST_KEPT = 2**20
_KEPT_AT_EACH_END = 16 * 1024
_MOST_NAMES = 100


def has_long_reply(ended: TaskEnded, longest: int = LONGEST_KEPT) -> bool:
    return len(ended.body) > longest or any(len(turn.reply) > longest for turn in ended.turns)


def shorten_replies(sent: TaskSent, ended: TaskEnded, names: TaskNames) -> None:
    """Pins the task's grade, which cannot be computed again. An operation's reply stays whole."""
    if sent.operation or not ended.grade or not has_long_reply(ended):
        return
    ended.pinned_grade = (*ended.grade, ended.grade_rule)
    ended.body = _shortened(ended.turns[-1] if ended.turns else sent, ended.body, names)
    for turn in ended.turns:
        turn.reply = _shortened(turn, turn.reply, names)


def _shortened(asked: Asked, reply: str, names: TaskNames) -> str:
    """Its two ends around a comment, so that an event stream stays readable.

    The comment keeps the names of tasks, by which a leak between them is found.
    """
    if len(reply) <= LONGEST_KEPT:
        return reply
    whole = f"{reply}\n{Answer(asked, reply).text()}".lower()
    found = list(dict.fromkeys(name[0] for name in re.finditer(names.pattern, whole)))[:_MOST_NAMES]
    head, tail = (
        _whole_pieces(reply[:_KEPT_AT_EACH_END]),
        _whole_pieces(reply[: -_KEPT_AT_EACH_END - 1 : -1])[::-1],
    )
    note = f": {len(reply) - len(head) - len(tail):,} characters are left out. {' '.join(found)}"
    return f"{head.rstrip()}\n\n{note.rstrip()}\n\n{tail.lstrip()}"


def _whole_pieces(text: str) -> str:
    """Up to the end of its last whole event, line or word: half of a credential would escape masking."""
    ends = (text.rfind(gap) for gap in ("\n\n", "\n\r\n", "\n", " ", '"'))
    return text[: next((end for end in ends if end > 0), 0)]
