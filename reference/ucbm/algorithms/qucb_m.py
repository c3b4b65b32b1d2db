"""QUCB-M (Algorithm 2) as an online policy: `rounds` plans each round, and this runs it."""

from collections.abc import Callable
from typing import Self, override
lazy from decimal import Decimal

from ucbm.algorithms.allocators import Allocator
from ucbm.algorithms.checkpoints import RoundParameters
from ucbm.algorithms.components import create_allocator
from ucbm.algorithms.events import Observer, RoundStarted, State
from ucbm.algorithms.parameters import (
    build_horizon_error,
    validate_alpha,
    validate_callback,
    validate_horizon,
    validate_integer,
)
from ucbm.algorithms.rounds import Round, compute_round_base, plan_round
from ucbm.algorithms.schedules import Schedule
from ucbm.algorithms.types import Arm, BuiltInScheduleName, InputError, Policy, Reward
from ucbm.algorithms.ucb_m import UCBM
lazy from ucbm.algorithms.copying import copy_policy
lazy from ucbm.algorithms.extensions import ValidatedPolicy

DEFAULT_ALPHA = 0.205
"""The α that minimises the bound of Theorem 5.1, as the paper rounds it."""

type PolicyFactory = Callable[[int, int], Policy]
"""Builds one round's policy from its number of arms and its horizon."""


class RoundBasedPolicy:
    """Rounds of doubling length, each with a new `inner` policy on a larger pool (Section 5.1).

    Only the arms pass between rounds. They are numbered in the order drawn, so none is stored.
    """

    _allocator: Allocator | None = None
    _is_announced: bool

    def __init__(
        self,
        base: int,
        alpha: float | str | Decimal,
        inner: PolicyFactory | None,
        horizon: int | None = None,
        *,
        observer: Observer | None = None,
    ) -> None:
        validate_callback("inner", inner)
        validate_callback("observer", observer)
        base, alpha = validate_integer("base", base, minimum=1), validate_alpha(alpha)
        self.parameters = RoundParameters(base, alpha, validate_horizon(horizon))
        self._inner = inner
        self._observer = observer
        self.start_round(plan_round(base, alpha, 1))

    def select(self) -> Arm:
        """Return the arm to pull. Repeated calls return the same arm until `update` is called."""
        if self._policy.pull_count == self._pull_limit:
            self._advance_round()
            if self._policy.pull_count == self._pull_limit:
                raise build_horizon_error(self.parameters.horizon)
        if self._observer is not None and not self._is_announced:
            self._is_announced = True
            current = self._round
            self._observer(RoundStarted(current.number, current.length, current.pool_size))
            return self.select()  # The observer may have called this policy.
        return self._policy.select()

    def update(self, reward: Reward, arm: Arm | None = None) -> None:
        """Record the `reward` of the selected arm. If `arm` is given, it must be that arm."""
        self._policy.update(reward, arm)

    def _advance_round(self) -> None:
        """Start the next round, if this one is complete and the run continues."""
        base, alpha, horizon = self.parameters
        current = self._round
        if self._policy.pull_count == current.length and current.start + current.length != horizon:
            self.start_round(plan_round(base, alpha, current.number + 1))

    def start_round(self, current: Round) -> None:
        """Discard all statistics, and continue from the first pull of the round `current`."""
        horizon = self.parameters.horizon
        self._policy = self._create_policy(current.pool_size, current.length)
        self._round = current
        self._pull_limit = current.length
        if horizon is not None:
            self._pull_limit = min(current.length, horizon - current.start)
        self._is_announced = False

    def _create_policy(self, arm_count: int, horizon: int) -> UCBM | ValidatedPolicy:
        assert self._inner is not None  # QUCBM overrides this method for inner=None.
        return ValidatedPolicy(self._inner(arm_count, horizon))

    def __copy__(self) -> Self:
        """Return an independent policy, which shares only the observer and the `inner` factory."""
        return copy_policy(self, self._allocator, self._observer, self._inner)


class QUCBM(RoundBasedPolicy):
    """Play a reservoir of arms with statistics for at most M = `memory` of them.

    Each round runs UCB-M with `allocator` and `schedule`, or else the policy that `inner` builds.
    """

    def __init__(
        self,
        memory: int,
        alpha: float | str | Decimal = DEFAULT_ALPHA,
        allocator: Allocator | None = None,
        schedule: BuiltInScheduleName | Schedule = "sweep",
        horizon: int | None = None,
        *,
        inner: PolicyFactory | None = None,
        observer: Observer | None = None,
    ) -> None:
        if inner is not None and (allocator is not None or schedule != "sweep"):
            raise InputError("inner is mutually exclusive with allocator and schedule")
        self._memory_size = validate_integer("memory", memory, minimum=2)
        self._allocator = create_allocator(allocator)
        self._schedule = schedule
        base = compute_round_base(self._memory_size, validate_alpha(alpha))
        super().__init__(base, alpha, inner, horizon, observer=observer)

    @override
    def _create_policy(self, arm_count: int, horizon: int) -> UCBM | ValidatedPolicy:
        if self._inner is not None:
            return super()._create_policy(arm_count, horizon)
        memory_size, allocator, schedule = self._memory_size, self._allocator, self._schedule
        return UCBM(arm_count, memory_size, allocator, schedule, horizon, observer=self._observer)

    def get_current_round(self) -> tuple[Round, UCBM]:
        """Return the round of the next decision, and its UCB-M policy."""
        if not isinstance(self._policy, UCBM):
            raise InputError("QUCBM with inner has no state, and cannot be saved")
        self._advance_round()
        return self._round, self._policy

    @property
    def state(self) -> State:
        """An immutable copy of the state before the next decision."""
        current, policy = self.get_current_round()
        return policy.state._replace(pulls=current.start + policy.pull_count, round=current.number)
