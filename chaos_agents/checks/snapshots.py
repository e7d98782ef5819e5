"""Adds to a finding what the instances were doing at the time."""

from chaos_agents.checks.findings import Finding, count, reference
from chaos_agents.evidence.facts import StepRecord
from chaos_agents.evidence.record import Record


def with_snapshots(record: Record, step: StepRecord, reason: str, finding: Finding) -> Finding:
    for snapshot in step.snapshots:
        instance = record.instance_of(snapshot)
        if snapshot.reason == reason and (snapshot.calls or instance in finding.instances):
            oldest = f", the oldest being {snapshot.calls[0]}" if snapshot.calls else ""
            stacks = f"; {count(len(snapshot.stacks), 'stack')}" if snapshot.stacks else ""
            finding.events.append(reference(snapshot))
            calls = f"{count(len(snapshot.calls), 'call')} in flight"
            finding.evidence.append(f"snapshot {reference(snapshot)}: {calls}{oldest}{stacks}")
    return finding
