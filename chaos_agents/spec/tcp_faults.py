"""Which faults can act on a TCP route, whose bytes the shim does not parse."""

from chaos_agents.faults.delay import Delay
from chaos_agents.faults.drop import Drop
from chaos_agents.faults.hang import Hang
from chaos_agents.spec.campaign import FaultSpec


def why_not_on_tcp(spec: FaultSpec) -> str:
    """Empty where the fault can act."""
    if spec.fault.on_calls and not isinstance(spec.fault, Delay | Hang | Drop):
        return f"{spec.kind} needs messages that the shim can read; use delay, hang, drop or dropReply"
    if unknown := spec.match.given(("method", "path", "tool", "part")):
        return f"its bytes have no {next(iter(unknown))}; remove match.{next(iter(unknown))}"
    if spec.after and spec.after.scope == "task":
        return "its bytes are seldom tied to a task; set after.scope to step"
    return ""
