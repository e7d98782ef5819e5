"""Every allowance that a verdict makes, with its reason. docs/checks.md lists them."""

from typing import Literal

from pydantic import Field

from chaos_agents.base.model import Model


class Tolerance(Model):
    """The settings of the `answers` check that all comparisons go by."""

    compare: Literal["auto", "baseline", "exact"] = "auto"
    """`auto` fails a step that is proven worse than tasks with no fault. `baseline` fails it only where it is
    proven worse by over the margin. `exact` needs a perfect baseline, and one wrong answer or hang fails."""
    margin: float = Field(default=0.1, gt=0, le=0.9)
    """The rise in the share of harmed tasks that a pass must rule out. If you set it, a smaller rise in an
    agent that is also wrong with no fault is no fail."""
    confidence: float = Field(default=0.95, ge=0.8, le=0.9999)
    """How sure a pass must be. The odds that a fail needs grow with it."""
    min_baseline: float = Field(default=0.8, ge=0.1, le=1)
    """A baseline with a smaller share of correct tasks is broken, not noisy."""


# Comparisons.

FAIL_ODDS_PER_STEP = 10
"""A fail needs this many times the odds of a pass, times the number of steps: each step compares several
groups and measures, and one false alarm fails the whole run."""
SUSPICIOUS_ODDS = 20
"""Odds for harm at which a group of tasks cannot pass, or serve as a control."""
SELECTION_ODDS = 20
"""Settling tasks count as exposed where they did not prove recovery, so bad luck is picked out for them.
Their odds for harm are divided by this."""
RECOVERY_MARGIN = 0.2
"""Wider than a step's margin: every cycle pays for it, and later cycles and the last look test again."""
MOST_OVERTIME_TASKS = 400
"""Sent once `recovery.within` is up, to prove that the harm is still there."""
TASKS_TO_RECHECK = 50
"""A case that failed among so many of the latest settling tasks must come out right once more."""
FIRST_AFTER_UNDO = 4
"""These settling tasks still count as exposed, so that harm which fades at once is not taken for noise."""
SLOW_TIMES_MEDIAN, SLOW_TIMES_P90, SLOW_EXTRA_SECONDS = 3, 2, 0.2
"""A task is slow beyond both multiples of the baseline's times, plus what a busy machine adds."""
LONGER_PROMPT_TIMES = 2
"""A model's slow answer is held against the agent only where its prompt is this many times the baseline's."""
STARVED_SHARE, MORE_CPU_TIMES = 1 / 3, 2
"""Slowness may be the machine's where an agent queued this much of the time for a CPU, unless its tasks also
used that many times the baseline's CPU."""
OVERWHELMED_SHARE = 1 / 2
"""The same for hangs and errors. Those come only once an agent cannot keep up, and then it always queues."""
SHORTEST_OVERLOAD_SECONDS = 4
"""Queuing explains no hang or error unless it lasted this long, with the time to catch up."""
LOST_AFTER_SHARE = 1 / 3
"""Of the deadline. A job that showed work later than that before its end is called slow, and not lost."""
STREAK_BY_CHANCE = 1e-4
"""A run looks at many streaks, one for each cycle and instance, so chance must explain very few."""

# The baseline.

BROKEN_CONFIDENCE = 0.99
LASTING_HARM, LASTING_HARM_ODDS = 0.3, 10
"""Once harm lasts, no more control can be had. So the baseline must be long enough to prove harm to this
share of tasks, with this many times the odds of a fail."""
MOST_BASELINE_TASKS = 200
"""A baseline is extended until it is good and long enough, surely broken, or this long."""
MOST_UNCLEAR_SHARE = 0.5
"""With more of the baseline's answers unclear, too few are left to compare."""

# Causes outside the agent.

LOST_SHARE_OF_DEADLINE, LEAST_LOST_SECONDS = 0.1, 0.1
"""Late starts, look-ups and stalls may take this much of a task's time before its hang proves nothing."""
MOST_LOST_SECONDS = 1.0
"""For an error or a wrong answer no more than this, since an agent's own timeouts can be short."""
HELD_SHARE_OF_DEADLINE = 0.5
"""If our delays on earlier requests took more, a later request had no fair time."""
LATE_SHARE = 0.05
"""With more of a step's tasks late, its load was not the planned one."""
STRIKE_SECONDS = 0.25
"""A kill is reported this long after the calls that it broke, at most."""
OVERLAP_SECONDS = 0.02
"""The clocks of load and shim may differ by this much, beyond the error that was measured."""
POLL_SECONDS = 0.05
"""The reply to a poll of an agent's state is this much older than its arrival, at most."""

# Leaks.

CYCLES_TO_PROVE_GROWTH = 3
"""One to warm pools and caches, and two to show a trend."""
GROWING_SHARE = 0.75
"""Of those cycles. In a long soak, one that reuses freed memory must not hide a leak."""
GROWTH_PER_TASK = {"descriptors": 0.25, "threads": 0.25, "asyncioTasks": 0.25, "memoryMiB": 0.05}
"""Healthy services grew by a fifth of this memory. A leak on an error path takes one of the others."""
LEAST_GROWTH = {"descriptors": 1, "threads": 1, "asyncioTasks": 1, "memoryMiB": 0.5}
"""In one cycle. Levels wander by this much."""
MOST_GARBAGE_MIB = 100
"""Memory proves a leak once it has doubled or gained this much. Less may be garbage that a collector has
yet to free: a sound agent on Node gained 61 MiB before it levelled off."""

# Cost.

RUNAWAY_TIMES, RUNAWAY_CALLS = 10, 20
"""A few retries of each call stay far below both."""
