"""The same plans in the same order, each in a step of its own."""

from chaos_agents.search.__main__ import main
from chaos_agents.search.explorer import Explorer
from chaos_agents.search.plans import Plan


class OneByOne(Explorer):
    def _try_together(self, plans: list[Plan]) -> None:
        super()._try_together(plans[:1])


main(OneByOne)
