"""The baselines that are the paper's own algorithms with one part changed."""

lazy from decimal import Decimal

from ucbm.algorithms.allocators import MOSS, Allocator
from ucbm.algorithms.parameters import validate_integer
from ucbm.algorithms.qucb_m import DEFAULT_ALPHA, QUCBM, RoundBasedPolicy
from ucbm.algorithms.ucb_m import UCBM
from ucbm.baselines.constant_space import UCBConstantSpace

QRM2_ALPHA = 0.347
"""The α of QRM2, which the paper uses for Table 1."""

CONSTANT_SPACE_MEMORY = 4
"""The arm memory that the paper attributes to UCBConstantSpace (Section 4.2)."""


def unconstrained(
    arms: int, allocator: Allocator | None = None, horizon: int | None = None
) -> UCBM:
    """Return plain UCB1, MOSS or Thompson sampling, as UCB-M with M = K (Section 4.1)."""
    memory = max(2, validate_integer("arms", arms, minimum=1))
    return UCBM(arms, memory, allocator, horizon=horizon)


def _create_moss(arm_count: int, horizon: int) -> UCBM:
    return unconstrained(arm_count, MOSS(), horizon)


class QRM2(RoundBasedPolicy):
    """Roy Chaudhuri and Kalyanakrishnan (2018): rounds of 2^r pulls, each with a new MOSS."""

    def __init__(
        self, alpha: float | str | Decimal = QRM2_ALPHA, horizon: int | None = None
    ) -> None:
        super().__init__(1, alpha, _create_moss, horizon)


def qucb_m_over_constant_space(
    memory: int = CONSTANT_SPACE_MEMORY,
    alpha: float | str | Decimal = DEFAULT_ALPHA,
    horizon: int | None = None,
) -> QUCBM:
    """Return QUCB-M with UCBConstantSpace in each round (Section 5.1). `memory` only sets B."""
    return QUCBM(memory, alpha, horizon=horizon, inner=UCBConstantSpace)
