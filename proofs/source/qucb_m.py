"""Each call of QUCBM, for all M and α, from any state that satisfies its invariant."""
# ruff: noqa: SLF001 (the invariant is about the private attributes)

from decimal import Decimal
from fractions import Fraction
from math import log2
from typing import Any, override

from proofs.source import ucb_m
from proofs.source.allocators import ArbitraryAllocator
from proofs.source.contracts import (
    conversions_are_exact,
    get_power_ceiling,
    power_ceiling_meets_contract,
)
from proofs.source.evidence import source_theorem
from proofs.source.inputs import MAX_BASE_BITS, choose_count, choose_index, is_within_limit
from proofs.source.policy_state import ObserverError
from proofs.symbolic.interpreter import Contracts
from proofs.symbolic.intrinsics import (
    Check,
    assume_condition,
    choose_boolean,
    choose_integer,
    choose_real,
    prove_condition,
    refute_condition,
)
from ucbm import QUCBM, UCBM, Event, InputError, OutOfTurnError, RoundStarted, State
from ucbm.algorithms.checkpoints import RoundParameters
from ucbm.algorithms.exact_powers import compute_power_ceiling
from ucbm.algorithms.invariants import check_pool, check_round_doubling
from ucbm.algorithms.parameters import validate_alpha
from ucbm.algorithms.rounds import Round, compute_round_base
from ucbm.algorithms.types import Arm, Reward


class RoundPolicy(UCBM):
    """The contract of UCBM: what the theorems of `ucb_m` prove of it, as its caller sees it."""

    def __init__(self, *arguments: Any, observer: object) -> None:
        self.arm_count, self.memory_size, self.allocator, self.schedule, self.length = arguments
        prove_condition(self.arm_count >= 1 and self.memory_size >= 2 and self.length >= 1)
        self.observer = observer
        self.pull_count, self.is_selected = 0, False
        self.last_result: object = None

    @override
    def select(self) -> Arm:
        if self.pull_count == self.length:
            raise OutOfTurnError()
        if self.observer is not None and choose_boolean("inner_observer_raises"):
            raise ObserverError()
        self.is_selected = True
        self.last_result = arm = choose_index("arm", self.arm_count)
        return arm

    @override
    def update(self, reward: Reward, arm: Arm | None = None) -> None:
        if not self.is_selected:
            raise OutOfTurnError()
        if choose_boolean("is_rejected"):
            raise InputError()
        self.pull_count, self.is_selected = self.pull_count + 1, False
        self.last_result = reward, arm
        if self.observer is not None and choose_boolean("inner_observer_raises"):
            raise ObserverError()

    @property
    @override
    def state(self) -> State:
        phase, subphase = choose_integer("phase"), choose_integer("subphase")
        self.last_result = state = State(self.pull_count, None, phase, subphase, 1, (), (), (), ())
        return state


def keep_real(alpha: Decimal) -> Decimal:
    """The contract of the exact conversions of α, which is modelled as a real number."""
    return alpha


CONTRACTS: Contracts = {
    UCBM: RoundPolicy,
    compute_power_ceiling: get_power_ceiling,
    validate_alpha: keep_real,
    Fraction: keep_real,
}


class Run:
    """A QUCBM with arbitrary parameters. If `has_observer`, this object is its observer."""

    policy: QUCBM

    def __init__(self) -> None:
        self.memory_size, self.base = choose_count("M", 2), choose_count("B", 1)
        self.alpha: Any = choose_real("alpha")
        assume_condition(0 < self.alpha < 1)
        self.horizon = choose_count("T", 1) if choose_boolean("has_horizon") else None
        self.observer = self if choose_boolean("has_observer") else None
        self.allocator, self.schedule = ArbitraryAllocator(), ucb_m.choose_schedule_name()
        self.events: tuple[Event, ...] = ()

    def __call__(self, event: Event) -> None:
        self.events += (event,)
        self.check_invariant(prove_condition)
        if choose_boolean("observer_raises"):
            raise ObserverError()

    def get_round(self) -> tuple[Round, RoundPolicy]:
        assert isinstance(self.policy._policy, RoundPolicy)
        return self.policy._round, self.policy._policy

    def choose_policy(self) -> tuple[Round, RoundPolicy]:
        """Set `policy` to any QUCBM without `inner` that satisfies the invariant."""
        policy = self.policy = object.__new__(QUCBM)
        policy.parameters = RoundParameters(self.base, self.alpha, self.horizon)
        policy._memory_size, policy._allocator = self.memory_size, self.allocator
        policy._schedule, policy._observer, policy._inner = self.schedule, self.observer, None
        current = Round(*map(choose_integer, ("round", "start", "length", "pool_size")))
        assume_condition(current.pool_size >= 1 and current.length >= 1)
        arguments = self.memory_size, self.allocator, self.schedule, current.length
        inner = RoundPolicy(current.pool_size, *arguments, observer=self.observer)
        inner.pull_count = choose_integer("round_pull_count")
        inner.is_selected = choose_boolean("is_selected")
        policy._round, policy._policy = current, inner
        policy._pull_limit = choose_integer("pull_limit")
        policy._is_announced = choose_boolean("is_announced")
        self.check_invariant(assume_condition)
        return current, inner

    def check_invariant(self, check: Check) -> None:
        policy, horizon, (current, inner) = self.policy, self.horizon, self.get_round()
        check(policy.parameters == (self.base, self.alpha, horizon) and policy._inner is None)
        check(policy._memory_size == inner.memory_size == self.memory_size)
        check(policy._allocator is inner.allocator is self.allocator)
        check(policy._schedule == inner.schedule == self.schedule)
        check(policy._observer is inner.observer is self.observer)
        check(current.number >= 1)
        check(inner.length == current.length == 2**current.number * self.base)
        check(current.start == current.length - 2 * self.base)
        check(inner.arm_count == current.pool_size == get_power_ceiling(inner.length, self.alpha))
        remaining_count = current.length if horizon is None else horizon - current.start
        check(1 <= policy._pull_limit == min(current.length, remaining_count))
        check(0 <= inner.pull_count <= policy._pull_limit - inner.is_selected)
        is_unstarted = inner.pull_count == 0 and not inner.is_selected
        check(self.observer is None or policy._is_announced or is_unstarted)

    def prove_advance(self, previous: Round, previous_inner: RoundPolicy, pull_count: int) -> bool:
        """The next round starts exactly when `previous` has made all its pulls and the run
        continues. Return whether it has."""
        self.check_invariant(prove_condition)
        current, inner = self.get_round()
        if pull_count == previous.length and previous.start + pull_count != self.horizon:
            prove_condition(current.number == previous.number + 1)
            prove_condition(check_round_doubling(previous, current))
            prove_condition(inner is not previous_inner and inner.pull_count == 0)
            refute_condition(current.length == previous.length)
            return True
        prove_condition(current == previous and inner is previous_inner)
        prove_condition(inner.pull_count == pull_count)
        return False


round_theorem = source_theorem(
    power_ceiling_meets_contract, conversions_are_exact, *ucb_m.THEOREMS, contracts=CONTRACTS
)


@round_theorem
def constructor_starts_first_round() -> None:
    """`QUCBM(...)` starts round 1, with B = ⌈(M²(M+2))^(1/(1−α))⌉, unless B exceeds 2^512."""
    run = Run()
    memory_size, alpha = run.memory_size, run.alpha
    pulls_per_arm = memory_size * memory_size * (memory_size + 2)
    try:
        run.base = compute_round_base(memory_size, alpha)
    except InputError:
        prove_condition(1 / (1 - alpha) > MAX_BASE_BITS / log2(pulls_per_arm))
        return
    prove_condition(run.base == get_power_ceiling(pulls_per_arm, 1 / (1 - alpha)))
    assume_condition(all(map(is_within_limit, (memory_size, run.base, run.horizon))))
    arguments = run.allocator, run.schedule, run.horizon
    run.policy = QUCBM(memory_size, alpha, *arguments, observer=run.observer)
    run.check_invariant(prove_condition)
    current, inner = run.get_round()
    prove_condition(current.number == 1 and current.start == 0 and inner.pull_count == 0)
    prove_condition(not run.policy._is_announced and not run.events)
    refute_condition(current.length == run.base)


@round_theorem
def select_pulls_from_pool() -> None:
    """`select` returns an arm that satisfies `check_pool`. After exactly t_r pulls it starts a
    round that satisfies `check_round_doubling`, with a new UCBM on ⌈t_r^α⌉ arms, and reports it."""
    run = Run()
    previous, previous_inner = run.choose_policy()
    pull_count, was_announced = previous_inner.pull_count, run.policy._is_announced
    is_finished, arm = previous.start + pull_count == run.horizon, None
    try:
        arm = run.policy.select()
    except OutOfTurnError:
        prove_condition(is_finished)
    except ObserverError:
        pass
    has_advanced = run.prove_advance(previous, previous_inner, pull_count)
    current, inner = run.get_round()
    if run.observer is not None and not is_finished and (has_advanced or not was_announced):
        prove_condition(run.events == ((current.number, current.length, current.pool_size),))
        prove_condition(isinstance(run.events[0], RoundStarted) and run.policy._is_announced)
    else:
        prove_condition(not run.events)
        prove_condition(run.observer is None or run.policy._is_announced == was_announced)
    if arm is not None:
        prove_condition(not is_finished and arm == inner.last_result)
        prove_condition(check_pool(current, arm))
        refute_condition(arm == 0)


@round_theorem
def update_reaches_round_policy() -> None:
    """`update` passes its arguments to the round's UCBM, and changes nothing else."""
    run = Run()
    current, inner = run.choose_policy()
    pull_count, was_announced = inner.pull_count, run.policy._is_announced
    reward, arm = (
        choose_real("reward"),
        choose_integer("arm") if choose_boolean("has_arm") else None,
    )
    try:
        run.policy.update(reward, arm)
    except InputError, OutOfTurnError, ObserverError:
        pass
    else:
        prove_condition(inner.last_result == (reward, arm) and inner.pull_count == pull_count + 1)
        refute_condition(inner.pull_count < current.length)
    run.check_invariant(prove_condition)
    prove_condition(run.get_round() == (current, inner) and not run.events)
    prove_condition(run.policy._is_announced == was_announced)


@round_theorem
def state_reports_round() -> None:
    """`state` is that of the next pull's UCBM, with the round and the pulls of the whole run."""
    run = Run()
    previous, previous_inner = run.choose_policy()
    pull_count, was_announced = previous_inner.pull_count, run.policy._is_announced
    state = run.policy.state
    has_advanced = run.prove_advance(previous, previous_inner, pull_count)
    current, inner = run.get_round()
    assert isinstance(inner.last_result, State)
    pulls = previous.start + pull_count
    prove_condition(state == inner.last_result._replace(pulls=pulls, round=current.number))
    prove_condition(run.policy._is_announced == (was_announced and not has_advanced))
    prove_condition(not run.events)


THEOREMS = (
    constructor_starts_first_round,
    select_pulls_from_pool,
    update_reaches_round_policy,
    state_reports_round,
)
