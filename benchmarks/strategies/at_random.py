"""The same batches, but with no plan preferred: each that is known is as likely to come next."""

from chaos_agents.search.__main__ import main
from chaos_agents.search.explorer import Explorer
from chaos_agents.search.frontier import Frontier
from chaos_agents.search.plans import Plan


class Unranked(Frontier):
    def priority(self, plan: Plan, rank: int) -> tuple[int, float]:
        # Plans that take a whole step stay last, or they would cut every batch short.
        return super().priority(plan, 0 if plan.kind else rank)


class AtRandom(Explorer):
    def frontier(self) -> Frontier:
        return Unranked(self._survey, self._record, self._settings.depth)


main(AtRandom)
