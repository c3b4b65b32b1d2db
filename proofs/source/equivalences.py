"""Each variant outside the interpreter makes the pulls of a proved policy, on finite runs."""

from collections.abc import Iterator
from itertools import islice, product
from random import Random
from typing import Any, override

import numpy as np

from proofs.prover.evidence import finite_check
from proofs.source.allocators import (
    ArbitraryRandomness,
    MOSSSpecification,
    Specification,
    ThompsonSpecification,
    UCB1Specification,
)
from proofs.source.evidence import source_theorem
from proofs.source.inputs import choose_count
from proofs.symbolic.intrinsics import prove_condition, refute_condition
from ucbm import MOSS, QUCBM, UCB1, UCBM, Allocator, State, Thompson, restore, snapshot
from ucbm.algorithms.allocators import SubPhaseStatistics, compute_ucb1_width
from ucbm.algorithms.components import accelerate_allocator
from ucbm.algorithms.extensions import SlotAllocator
from ucbm.algorithms.fast_sampling import BlockThompson
from ucbm.algorithms.fast_selection import HeapMOSS, RankedUCB1
from ucbm.algorithms.randomness import GeneratorRandomness
from ucbm.algorithms.rounds import iterate_rounds
from ucbm.algorithms.schedules import BUILT_IN_SCHEDULES
from ucbm.algorithms.types import BuiltInScheduleName, Reward


class PlainUCB1(UCB1):
    """Only the exact built-in classes are accelerated."""


class PlainMOSS(MOSS):
    pass


class PlainThompson(Thompson):
    pass


class PosteriorMeans:
    """A NumPy Generator whose samples depend only on the distribution, and not on their order."""

    def beta(self, a: Any, b: Any, size: Any = None) -> Any:
        means = np.divide(a, np.add(a, b))
        return float(means) if size is None else np.broadcast_to(means, size).copy()

    def random(self) -> float:
        return 0.5


class SlotUCB1(SlotAllocator[float]):
    @override
    def create_slot_statistics(self) -> float:
        return 0.0

    @override
    def update_slot_statistics(self, statistics: float, reward: Reward, /) -> float:
        return statistics + reward

    @override
    def compute_slot_index(self, statistics: float, sub: SubPhaseStatistics, slot: int, /) -> float:
        count = sub.counts[slot]
        return statistics / count + compute_ucb1_width(sub.clock, 1.0) / float(np.sqrt(count))


def iterate_pulls(
    policy: UCBM | QUCBM, pull_count: int, seed: int, restore_interval: int | None = None
) -> Iterator[tuple[int, State | None]]:
    """Yield each pulled arm and the state at its pull. Rewards are coarse, so that indices tie."""
    rng = Random(seed)
    for pull_index in range(pull_count):
        is_restored = restore_interval is not None and pull_index % restore_interval == 0
        if is_restored and pull_index % 2:
            policy.select()
        if is_restored:
            policy = restore(snapshot(policy))
        yield (arm := policy.select()), policy.state
        policy.update(rng.choice((0.0, 0.25, 1.0, float(arm % 3 == 1), float(arm % 2))))
    yield -1, (restore(snapshot(policy)) if restore_interval else policy).state


class ArbitraryGenerator(ArbitraryRandomness, GeneratorRandomness):  # type: ignore[misc]
    """Has the type of a wrapped NumPy Generator, for which Thompson is accelerated."""


class GeneratorSpecification(Specification):
    def __init__(self) -> None:
        self.allocator = Thompson(rng=ArbitraryGenerator())


@source_theorem(
    specification=(
        UCB1Specification,
        MOSSSpecification,
        ThompsonSpecification,
        GeneratorSpecification,
        Specification,
    )
)
def acceleration_preserves_parameters(specification: type[Specification]) -> None:
    """For any number of slots, `accelerate_allocator` returns its argument, or the accelerated
    class of the same rule with the same η or generator."""
    plain, slot_count = specification().allocator, choose_count("slot_count", 1)
    accelerated = accelerate_allocator(plain, slot_count)
    refute_condition(slot_count == 1)
    if accelerated is plain:
        return
    if type(plain) is UCB1:
        prove_condition(type(accelerated) is RankedUCB1 and accelerated.eta == plain.eta)
    elif type(plain) is MOSS:
        prove_condition(type(accelerated) is HeapMOSS)
    else:
        assert type(plain) is Thompson
        prove_condition(isinstance(plain.rng, GeneratorRandomness))
        prove_condition(type(accelerated) is BlockThompson and accelerated.rng is plain.rng)


@finite_check("9 runs", negative_control={"seed": 1})
def accelerated_allocators_are_equivalent(seed: int = 0) -> bool:
    """The allocators that `accelerate_allocator` substitutes have the pulls and the indices of the
    plain ones."""
    generator: Any = PosteriorMeans()
    pairs: list[tuple[Allocator, Allocator]] = [
        (UCB1(0.5), PlainUCB1(0.5)),
        (MOSS(), PlainMOSS()),
        (Thompson(rng=generator), PlainThompson(rng=generator)),
    ]
    return all(
        [*iterate_pulls(UCBM(*size, accelerated, horizon=1500), 1500, 0)]
        == [*iterate_pulls(UCBM(*size, plain, horizon=1500), 1500, seed)]
        for (accelerated, plain), size in product(pairs, [(20, 12), (13, 13), (40, 30)])
    )


@finite_check("45 runs", negative_control={"seed": 1})
def restored_policies_are_equivalent(seed: int = 0) -> bool:
    """A policy that `restore` builds has the pulls and the states of the one that was saved."""

    def create_policies(
        allocator: Allocator, schedule: BuiltInScheduleName
    ) -> Iterator[tuple[UCBM | QUCBM, int]]:
        yield UCBM(6, 3, allocator, schedule), 150
        yield UCBM(3, 2, allocator, schedule, horizon=176), 176
        yield UCBM(3, 3, allocator, schedule, horizon=150), 150
        yield UCBM(15, 12, allocator, schedule), 400
        yield QUCBM(2, 0.25, allocator, schedule, horizon=246), 246

    for arguments in product((UCB1(0.5), MOSS(), Thompson(7)), BUILT_IN_SCHEDULES):
        policies = zip(create_policies(*arguments), create_policies(*arguments), strict=True)
        for (saved, pull_count), (plain, _) in policies:
            restored_pulls = iterate_pulls(saved, pull_count, 0, pull_count // 16 | 1)
            if [*restored_pulls] != [*iterate_pulls(plain, pull_count, seed)]:
                return False
    return True


@finite_check("5 runs", negative_control={"seed": 1})
def extensions_are_equivalent(seed: int = 0) -> bool:
    """A user's schedule, slot allocator or round policy that equals a built-in one makes the same
    pulls."""
    pairs = [
        (UCBM(6, 3, None, x), UCBM(6, 3, None, name)) for name, x in BUILT_IN_SCHEDULES.items()
    ]
    pairs += [(UCBM(6, 3, SlotUCB1()), UCBM(6, 3))]
    if any([*iterate_pulls(x, 300, 0)] != [*iterate_pulls(y, 300, seed)] for x, y in pairs):
        return False

    def create_policy(arm_count: int, horizon: int) -> UCBM:
        inner_arguments.append((arm_count, horizon))
        return UCBM(arm_count, 2, horizon=horizon)

    inner_arguments: list[tuple[int, int]] = []
    extended = QUCBM(2, inner=create_policy)
    plain, rng = QUCBM(2), Random(0)
    for pull_index in range(1200):
        if (arm := extended.select()) != plain.select() or arm != extended.select():
            return False
        extended.update(reward := rng.random(), arm if pull_index % 2 else None)
        plain.update(reward)
    rounds = islice(iterate_rounds(plain.parameters.base, plain.parameters.alpha), 5)
    return inner_arguments == [(current.pool_size, current.length) for current in rounds]
