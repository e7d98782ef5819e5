"""Which kind and case a task's number stands for."""

import math
from functools import lru_cache

from chaos_agents.base.draws import draw
from chaos_agents.spec.load import Load


def kind_and_case(load: Load, seed: int, number: int) -> tuple[int, int]:
    rota = _rota(tuple(task.weight for task in load.tasks))
    kind, turn, share = rota[_pick(len(rota), number, seed)]
    task = load.tasks[kind]
    return kind, _pick(len(task.cases) or 1, number // len(rota) * share + turn, seed, task.name)


def _pick(count: int, number: int, *facts: object) -> int:
    """Each run of `count` numbers takes every choice once. The seeded start of each run keeps the
    choices from falling into step with a round-robin balancer."""
    if count == 1:
        return 0
    return (number + int(draw(*facts, number // count) * count)) % count


@lru_cache(maxsize=4)
def _rota(weights: tuple[int, ...]) -> list[tuple[int, int, int]]:
    """A round in which each kind has its share, evenly spread: the kind, which of its turns, of how many."""
    shares = [weight // math.gcd(*weights) for weight in weights]
    places = [(kind, turn, share) for kind, share in enumerate(shares) for turn in range(share)]
    return sorted(places, key=lambda place: (place[1] + 0.5) / place[2])
