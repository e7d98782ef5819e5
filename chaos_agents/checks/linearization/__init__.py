"""Can the operations on one key be put in an order that respects both real time and what they saw?"""

from chaos_agents.checks.linearization.model import Operation, Ordering
from chaos_agents.checks.linearization.verdict import check_key

__all__ = ["Operation", "Ordering", "check_key"]
