"""Models of how an implementation updates a slot's sum s and count u."""

from collections.abc import Callable
from math import floor, inf
from typing import NamedTuple

from ucbm.algorithms.types import Reward


class StatisticsModel(NamedTuple):
    """How a reward changes s and u. `update` returns NaN where the model is undefined."""

    description: str
    update: Callable[[float, float, Reward], tuple[float, float]]
    initial: tuple[float, float] = (0.0, 0)
    count_limit: float = inf
    """Below this number of pulls, u ranks the slots as their true counts do."""
    is_misread: bool = False
    """Whether s equals u. An index that reads one for the other makes the same pulls."""


def _make_narrow_count(bit_count: int) -> StatisticsModel:
    return StatisticsModel(
        f"u wraps at 2^{bit_count}",
        lambda s, u, r: (s + r, (u + 1) % 2**bit_count),
        count_limit=2**bit_count,
    )


REFERENCE_STATISTICS = StatisticsModel("s and u", lambda s, u, r: (s + r, u + 1))
STATISTICS_MODELS = (
    StatisticsModel("s is the last reward", lambda s, u, r: (r, u + 1)),
    StatisticsModel("s/u is the last reward", lambda s, u, r: (r * (u + 1), u + 1)),
    StatisticsModel("s omits the first reward", lambda s, u, r: (s + r if u else 0, u + 1)),
    StatisticsModel("s adds rewards rounded down", lambda s, u, r: (s + floor(r), u + 1)),
    StatisticsModel("s adds rounded rewards", lambda s, u, r: (s + floor(r + 0.5), u + 1)),
    StatisticsModel("s adds 1 for each positive reward", lambda s, u, r: (s + (r > 0), u + 1)),
    StatisticsModel("u starts at 1", REFERENCE_STATISTICS.update, (0.0, 1)),
    StatisticsModel("u also adds the reward", lambda s, u, r: (s + r, u + 1 + r), count_limit=0),
    StatisticsModel("u, and not s, adds the reward", lambda s, u, r: (s, u + 1 + r), count_limit=0),
    _make_narrow_count(8),
    _make_narrow_count(16),
)
"""Updates that are implausible as an index of the correct s and u."""

CONSTANT_COUNT = StatisticsModel("u stays at 1", lambda s, u, r: (s + r, 1), count_limit=0)
"""It makes the pulls of a negative bonus. Only the forwarded arms distinguish the two."""
