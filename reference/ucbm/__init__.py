"""UCB-M and QUCB-M: bandit algorithms that keep statistics for only M arms (arXiv 1901.08387).

>>> policy = UCBM(arms=100, memory=2)
>>> policy.select()
0
>>> policy.update(0.5)
>>> policy.select()
1
"""

from ucbm.algorithms.allocators import MOSS, UCB1, Allocator, SubPhaseStatistics, Thompson
from ucbm.algorithms.events import (
    Event,
    Pulled,
    RoundStarted,
    State,
    SubPhaseEnded,
    SubPhaseStarted,
)
from ucbm.algorithms.qucb_m import QUCBM
from ucbm.algorithms.schedules import Schedule
from ucbm.algorithms.types import Arm, InputError, OutOfTurnError, Policy, ProblemSize, Reward
from ucbm.algorithms.ucb_m import UCBM
lazy from ucbm.algorithms.bounds import informative_horizon, regret_bound
lazy from ucbm.algorithms.exact_regret import compute_exact_regret
lazy from ucbm.algorithms.extensions import SlotAllocator
lazy from ucbm.algorithms.snapshots import restore, snapshot

__all__ = [
    "MOSS",
    "QUCBM",
    "UCB1",
    "UCBM",
    "Allocator",
    "Arm",
    "Event",
    "InputError",
    "OutOfTurnError",
    "Policy",
    "ProblemSize",
    "Pulled",
    "Reward",
    "RoundStarted",
    "Schedule",
    "SlotAllocator",
    "State",
    "SubPhaseEnded",
    "SubPhaseStarted",
    "SubPhaseStatistics",
    "Thompson",
    "compute_exact_regret",
    "informative_horizon",
    "regret_bound",
    "restore",
    "snapshot",
]
