"""Finds answers that repeat a value which one of our faults put into a message. That needs no statistics."""

import re

from chaos_agents.evidence.calls import changes
from chaos_agents.evidence.facts import TaskRecord
from chaos_agents.evidence.record import Record
from chaos_agents.grading.grades import Answer, decisive_turn, question_of

_WORD = re.compile(r"\d+(?:[.,]\d+)*|[^\W\d]{4,}")
_MOST_TRIED, _MOST_UNTOUCHED = 20, 200


def planted_answers(record: Record, wrong: list[TaskRecord]) -> list[TaskRecord]:
    """A word counts only if neither the question nor any answer with no fault holds it."""
    edited = [task for task in wrong if any(mark.edits for call in task.calls for mark in changes(call))]
    found = {task: words for task in edited[:_MOST_TRIED] if (words := _planted(record, task))}
    if not found:
        return []
    untouched = [
        task for task in record.whole.tasks.values() if task.presented_as_success and not task.faults
    ]
    # Wrong ones first: those would hold what the model makes up by itself.
    untouched.sort(key=lambda task: task.reply_grade.outcome != "wrong")
    usual = {word for task in untouched[:_MOST_UNTOUCHED] for word in _answered(record, task)}
    return [task for task, words in found.items() if words - usual]


def _planted(record: Record, task: TaskRecord) -> set[str]:
    edits = [edit for call in task.calls for mark in changes(call) for edit in mark.edits]
    planted = {word for edit in edits for word in _words(edit.after) - _words(edit.before)}
    # A fault that only removes or empties plants nothing, and small numbers turn up anywhere.
    asked = _words(question_of(record.texts_of(task)[0]))
    return {word for word in planted if len(word) > 1} & _answered(record, task) - asked


def _answered(record: Record, task: TaskRecord) -> set[str]:
    sent, ended = record.texts_of(task)
    assert ended
    return _words(Answer(*decisive_turn(sent, ended, record.names)).text())


def _words(text: str) -> set[str]:
    return {word.replace(",", "").casefold() for word in _WORD.findall(text)}
