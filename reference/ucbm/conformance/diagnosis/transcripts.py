"""The record of one run of an implementation."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.cases.settings import Settings

type BetaSample = tuple[float, float, float]
"""The two parameters of a `beta` request, and the sample that answered it."""


class Transcript(NamedTuple):
    """The pulls and rewards of a run. They may end before `settings.horizon`."""

    settings: Settings
    pulls: Sequence[Arm]
    rewards: Sequence[Reward]
    samples: Sequence[Sequence[BetaSample]] = ()
    """The requests before each pull. Empty unless the run is a Thompson that writes `beta`."""
    memories: Mapping[int, Sequence[Arm]] = MappingProxyType({})
    """The announced memories, by the number of pulls before the announcement."""
    failure_step: int | None = None
    """The pull, from 1, at which a check failed. A long run is analysed most densely there."""
    is_paired: bool = False
    """Whether its rewards are designed to reach the sums of another run by another history."""
    has_unexpected_requests: bool = False
    """Whether it has `beta` requests, although its allocator is not Thompson."""
