"""Every fault, under the name that campaigns use."""

from typing import ClassVar

from chaos_agents.base.model import Model
from chaos_agents.faults.bad_config import BadConfig
from chaos_agents.faults.clock_skew import ClockSkew
from chaos_agents.faults.corrupt import Corrupt
from chaos_agents.faults.delay import Delay
from chaos_agents.faults.drop import Drop, DropReply
from chaos_agents.faults.duplicate import Duplicate
from chaos_agents.faults.freeze import Freeze
from chaos_agents.faults.hang import Hang
from chaos_agents.faults.http_error import HttpError
from chaos_agents.faults.kill import Kill
from chaos_agents.faults.kill_mid_retirement import KillMidRetirement
from chaos_agents.faults.late_delivery import LateDelivery
from chaos_agents.faults.leak import Leak
from chaos_agents.faults.reorder import Reorder
from chaos_agents.faults.retire import Retire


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
    kill: Kill | None = None
    retire: Retire | None = None
    kill_mid_retirement: KillMidRetirement | None = None
    freeze: Freeze | None = None
    clock_skew: ClockSkew | None = None
    leak: Leak | None = None
    bad_config: BadConfig | None = None


Inject.exactly_one_of = tuple(Inject.field_names())
