"""Sends tasks to the instances that may be ghosts, until each has shown whether it works."""

from chaos_agents.checks import ghosts
from chaos_agents.engine.context import StepContext
from chaos_agents.engine.sender import Sender
from chaos_agents.evidence.facts import CycleRecord
from chaos_agents.history.events import Moment, Purpose

# An instance behind another agent may get none of the tasks. One that is failing them may need a long streak.
_ROUNDS_TO_REACH, _MOST_ROUNDS = 3, 13
_LOOK_BACK = 1000


class GhostProbes:
    def __init__(self, context: StepContext, cycle: CycleRecord, sender: Sender) -> None:
        self._fleet = context.fleet
        self._record = context.recorder.record
        self._settings = context.spec.checks.ghosts
        self._cycle = cycle
        self._sender = sender

    async def look(self, moment: Moment, candidates: set[str]) -> set[str]:
        """Gives the ghosts."""
        if not self._settings.enabled:
            return set()
        for rounds in range(_MOST_ROUNDS):
            streaks = ghosts.undecided(self._record, self._cycle, moment, self._settings, candidates)
            shims = self._fleet.ready
            names = {
                name
                for name, failures in streaks.items()
                if name in shims
                and "health" in shims[name].abilities
                and (failures or rounds < _ROUNDS_TO_REACH)
            }
            # One task shows that an instance works, so those that no task has met get a short round first.
            if not await self._probe(moment, names, is_short=not rounds and not any(streaks.values())):
                break
        await self._fleet.sample(moment)
        if not (suspects := self._ghosts(moment)):
            return suspects
        await self._fleet.snapshot("ghost")
        # One that was starting up may have turned healthy only after its last failure.
        return await self.look_again(moment, suspects)

    async def look_again(self, moment: Moment, suspects: set[str]) -> set[str]:
        await self._probe(moment, suspects)
        await self._fleet.sample(moment)
        return self._ghosts(moment)

    def _ghosts(self, moment: Moment) -> set[str]:
        return {
            each.instances[0] for each in ghosts.ghosts_at(self._record, self._cycle, moment, self._settings)
        }

    async def _probe(self, moment: Moment, names: set[str], is_short: bool = False) -> bool:
        """False where none of these instances can be reached."""
        purpose: Purpose = "probe" if moment == "faulted" else "settle"
        instances = [self._fleet.instances[name] for name in sorted(names & self._fleet.instances.keys())]
        behind = {instance.name for instance in instances if not instance.entry_url}
        direct = [instance for instance in instances if instance.entry_url]
        sender = self._sender
        if direct:
            await sender.send_to_each(purpose, self._settings.failures, direct)
        if is_reachable := bool(behind and behind & sender.reached_lately(_LOOK_BACK)):
            await sender.send(
                purpose, sender.spread if is_short else sender.round_size, abreast=sender.spread
            )
        return bool(direct) or is_reachable
