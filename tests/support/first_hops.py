"""Measures how often the report names the faulted hop as the first that differs."""

from collections import Counter

from chaos_agents.checks.findings import reference
from chaos_agents.report.first_hop import first_difference
from chaos_agents.report.folder import judge_folder
from chaos_agents.report.hops import hop_tree
from chaos_agents.report.inquiry import Inquiry


def first_hops(folder):
    """Over failed tasks that a call fault touched. For `blind`, the faults' marks are wiped first."""
    inquiry = Inquiry(*judge_folder(folder))
    counts = Counter()
    for task in inquiry.record.tasks.values():
        if task.faults and inquiry.has_failed(task):
            faulted = {reference(call) for call in task.calls if any(mark.changed for mark in call.faults)}
            counts["tasks"] += 1
            counts["named"] += _names(inquiry, task, faulted)
            for call in task.calls:
                call.faults = ()
            counts["blind"] += _names(inquiry, task, faulted)
    return counts


def _names(inquiry, task, faulted):
    found = first_difference(inquiry.record, inquiry.healthy, task, hop_tree(inquiry.record, task))
    # Where a kill shares the step with a delay, the call to the killed agent is the faulted one.
    return bool(found and (found.struck_by or faulted & set(map(reference, found.hop.ends))))
