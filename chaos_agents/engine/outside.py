"""Records changes to the system that this run did not make, so that no agent is blamed for them."""

import time
from collections.abc import Mapping, Set

from chaos_agents.engine.recorder import Recorder
from chaos_agents.engine.stage import Instance
from chaos_agents.history.events import Disturbance, DisturbanceEnded

# A change may have harmed tasks for this long before the stage tells of it, and after it seems over.
_LAG_SECONDS = 1.0


class OutsideChanges:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self.expected: set[str] = set()
        """Instances that this run has retired or restarted."""
        self.ongoing: set[str] = set()
        self._agents: dict[str, str] = {}
        """Of each instance that has served this run."""
        self._removed: dict[str, str] = {}

    def update(
        self, step: str, instances: Mapping[str, Instance], linked: Mapping[str, str], others: Set[str]
    ) -> list[str]:
        """`linked` gives the agent of each instance whose shim obeys us, and `others` are further causes.

        Gives the agent of each instance that something else has just begun to remove.
        """
        self._agents |= linked
        news, causes = [], set(others)
        for name, agent in list(self._agents.items()):
            if name in self.expected:
                del self._agents[name]
            elif name not in instances or instances[name].retiring:
                self._removed[name] = self._agents.pop(name)
                self.expected.add(name)
                news.append(agent)
            elif name not in linked:
                causes.add(f"the shim of {name} ended")
        serving = {agent for name, agent in linked.items() if name in instances and instances[name].ready}
        for name, agent in list(self._removed.items()):
            causes.add(f"something other than this run removed {name}, as a scale-down or a rollout does")
            if name not in instances and agent in serving:
                del self._removed[name]
        for cause in sorted(causes - self.ongoing):
            self._recorder.add(Disturbance(time.time() - _LAG_SECONDS, step, cause))
        for cause in sorted(self.ongoing - causes):
            self._recorder.add(DisturbanceEnded(time.time() + _LAG_SECONDS, cause))
        self.ongoing = causes
        return news
