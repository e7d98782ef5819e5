"""Every fault, under the name that campaigns use."""

from functools import cache
from typing import ClassVar, get_args

from chaos_agents.base.model import Model
from chaos_agents.faults.bad_arguments import BadArguments
from chaos_agents.faults.bad_config import BadConfig
from chaos_agents.faults.bad_prompt import BadPrompt
from chaos_agents.faults.bounce import Bounce
from chaos_agents.faults.broken_format import BrokenFormat
from chaos_agents.faults.clock_skew import ClockSkew
from chaos_agents.faults.context_overflow import ContextOverflow
from chaos_agents.faults.corrupt import Corrupt
from chaos_agents.faults.custom import Custom
from chaos_agents.faults.delay import Delay
from chaos_agents.faults.drop import Drop, DropReply
from chaos_agents.faults.duplicate import Duplicate
from chaos_agents.faults.empty_reply import EmptyReply
from chaos_agents.faults.false_completion import FalseCompletion
from chaos_agents.faults.forget_constraint import ForgetConstraint
from chaos_agents.faults.freeze import Freeze
from chaos_agents.faults.hallucinate import Hallucinate
from chaos_agents.faults.hang import Hang
from chaos_agents.faults.hide_tool import HideTool
from chaos_agents.faults.http_error import HttpError
from chaos_agents.faults.interfaces import CallFault, Effect, Fault
from chaos_agents.faults.kill import Kill
from chaos_agents.faults.kill_mid_retirement import KillMidRetirement
from chaos_agents.faults.late_delivery import LateDelivery
from chaos_agents.faults.leak import Leak
from chaos_agents.faults.lose_ack import LoseAck
from chaos_agents.faults.lose_history import LoseHistory
from chaos_agents.faults.oversized_result import OversizedResult
from chaos_agents.faults.partial_result import PartialResult
from chaos_agents.faults.provider_error import ProviderError
from chaos_agents.faults.rate_limit import Budget, RateLimit
from chaos_agents.faults.refuse import Refuse
from chaos_agents.faults.reorder import Reorder
from chaos_agents.faults.repeat_tool_call import RepeatToolCall
from chaos_agents.faults.retire import Retire
from chaos_agents.faults.server_error import ServerError
from chaos_agents.faults.stale_result import StaleResult
from chaos_agents.faults.storm import Storm
from chaos_agents.faults.streams import CutStream, Drip, StallStream, StreamError
from chaos_agents.faults.tool_error import ToolError
from chaos_agents.faults.wrong_id import WrongId
from chaos_agents.faults.wrong_tool import WrongTool
from chaos_agents.protocols.stores.catalog import Medium


class Inject(Model):
    """What to do. Name exactly one fault."""

    exactly_one_of: ClassVar[tuple[str, ...]]

    corrupt: Corrupt | None = None
    http_error: HttpError | None = None
    delay: Delay | None = None
    hang: Hang | None = None
    drop: Drop | None = None
    drop_reply: DropReply | None = None
    duplicate: Duplicate | None = None
    reorder: Reorder | None = None
    late_delivery: LateDelivery | None = None
    lose_ack: LoseAck | None = None
    server_error: ServerError | None = None
    hallucinate: Hallucinate | None = None
    false_completion: FalseCompletion | None = None
    refuse: Refuse | None = None
    empty_reply: EmptyReply | None = None
    broken_format: BrokenFormat | None = None
    wrong_tool: WrongTool | None = None
    bad_arguments: BadArguments | None = None
    repeat_tool_call: RepeatToolCall | None = None
    bad_prompt: BadPrompt | None = None
    lose_history: LoseHistory | None = None
    forget_constraint: ForgetConstraint | None = None
    context_overflow: ContextOverflow | None = None
    rate_limit: RateLimit | None = None
    budget: Budget | None = None
    provider_error: ProviderError | None = None
    stream_error: StreamError | None = None
    cut_stream: CutStream | None = None
    stall_stream: StallStream | None = None
    drip: Drip | None = None
    partial_result: PartialResult | None = None
    stale_result: StaleResult | None = None
    oversized_result: OversizedResult | None = None
    tool_error: ToolError | None = None
    wrong_id: WrongId | None = None
    hide_tool: HideTool | None = None
    storm: Storm | None = None
    bounce: Bounce | None = None
    kill: Kill | None = None
    retire: Retire | None = None
    kill_mid_retirement: KillMidRetirement | None = None
    freeze: Freeze | None = None
    clock_skew: ClockSkew | None = None
    leak: Leak | None = None
    bad_config: BadConfig | None = None
    custom: Custom | None = None


Inject.exactly_one_of = tuple(Inject.field_names())


@cache
def effect_of(kind: str) -> Effect:
    """A custom fault, which need not be installed where its run is judged, may do anything to a message."""
    field = Inject.model_fields.get(Inject.field_names().get(kind, ""))
    fault = get_args(field.annotation)[0] if field else Fault
    effect: Effect = getattr(fault, "effect", Fault.effect)
    return effect


@cache
def kinds_for(media: frozenset[Medium]) -> list[str]:
    """The faults on calls that can act on such a route."""
    faults = {
        kind: get_args(Inject.model_fields[name].annotation)[0] for kind, name in Inject.field_names().items()
    }
    return [kind for kind, fault in faults.items() if issubclass(fault, CallFault) and fault.media & media]
