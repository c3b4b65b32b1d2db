"""The standard cases of `ucbm check`. The golden traces are recorded from them."""

from collections.abc import Iterator
from itertools import product

from ucbm.algorithms.types import AllocatorName, ScheduleName
from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.reward_models import (
    Means,
    RewardFunction,
    compute_posterior_mean,
    draw_stub_sample,
    get_hashed_mean,
    make_bernoulli_rewards,
    make_constant_rewards,
    make_fixed_means,
    make_increasing_means,
    make_noisy_rewards,
    make_nonstationary_means,
    make_reward_sequence,
)
from ucbm.conformance.cases.settings import ALLOCATORS, LEVELS, SCHEDULES, Level, Settings

EXACT: tuple[Level, ...] = ("exact",)
PAPER: tuple[Level, ...] = ("paper",)


def list_cases(level: Level) -> list[Case]:
    """Return the cases of one level, shortest first."""
    cases = [*_list_small_cases(), *_list_long_cases(), *_list_many_subphase_cases()]
    for allocator in ALLOCATORS:
        cases += _list_unconstrained_cases(CaseFactory(allocator))
        cases += _list_large_value_cases(CaseFactory(allocator))
    for allocator, schedule in product(ALLOCATORS, SCHEDULES):
        cases += _list_phase_cases(CaseFactory(allocator, schedule))
        cases += _list_round_cases(CaseFactory(allocator, schedule))
    selected = [case for case in cases if level in case.levels]
    return sorted(selected, key=lambda case: (case.settings.horizon, case.name))


class CaseFactory:
    """Creates cases for one allocator and, where it matters, one schedule."""

    def __init__(self, allocator: AllocatorName, schedule: ScheduleName | None = None) -> None:
        self.allocator, self.schedule = allocator, schedule

    def make_rewards(self, means: Means) -> RewardFunction:
        """Return multiples of 1/256, or for Thompson only 0 or 1."""
        return (
            make_bernoulli_rewards(means)
            if self.allocator == "thompson"
            else make_noisy_rewards(means)
        )

    def __call__(
        self,
        title: str,
        purpose: str,
        reward_function: RewardFunction,
        *,
        K: int | None = None,
        alpha: str | None = None,
        M: int,
        T: int,
        eta: float = 1.0,
        levels: tuple[Level, ...] = LEVELS,
        tied_samples: bool = False,
    ) -> Case:
        settings = Settings(
            algorithm="qucb-m" if alpha else "ucb-m",
            allocator=self.allocator,
            schedule=self.schedule or "sweep",
            arms=K,
            memory=M,
            alpha=alpha,
            eta=eta if self.allocator == "ucb1" else None,
            horizon=T,
        )
        name = "-".join(filter(None, (settings.algorithm, self.allocator, self.schedule, title)))
        sampler = compute_posterior_mean if tied_samples else draw_stub_sample
        return Case(name, purpose, settings, reward_function, sampler, levels)


# fmt: off
def _list_small_cases() -> Iterator[Case]:
    """Cases that are short enough to verify manually."""
    case = CaseFactory("ucb1")
    yield case("first-pull", "A horizon of 1: one pull, then done.",
               make_constant_rewards(1), K=3, M=2, T=1)
    yield case("opening", "Unpulled slots go first, in slot order, however well the others paid.",
               make_constant_rewards(1), K=5, M=5, T=3)
    yield case("counts", "After 0, 0, 0 the less pulled arm wins. Swapping t and u says arm 0.",
               make_reward_sequence([0, 0, 0, 0]), K=2, M=2, T=4)
    yield case("constant-not-more", "After 0, 0, 1 the better mean wins. A doubled 2 says arm 1.",
               make_reward_sequence([0, 0, 1, 0]), K=2, M=2, T=4)
    yield case("constant-not-less", "After 0, 0, 1, 1 the wider bound wins. With no 2, arm 0 does.",
               make_reward_sequence([0, 0, 1, 1, 0]), K=2, M=2, T=5)
    for allocator, schedule in product(ALLOCATORS[:2], SCHEDULES):
        yield CaseFactory(allocator, schedule)(
            "example", "The manual's example: two whole phases, with rewards that never vary.",
            make_constant_rewards(0.25, 0.5, 0, 1, 0.75, 0.5), K=6, M=3, T=135)
    yield CaseFactory("thompson")(
        "posterior", "Each slot is sampled before every pull, from Beta(1 + s, 1 + u − s).",
        make_reward_sequence([1, 0, 0, 1, 1, 0]), K=2, M=2, T=6)
    yield case("whole-base", "B = 16^2.5 is exactly 1,024. No pull hangs on how it is rounded.",
               make_constant_rewards(0, 1), alpha="0.6", M=2, T=20)


def _list_unconstrained_cases(case: CaseFactory) -> Iterator[Case]:
    """M ≥ K: the whole run is one sub-phase of the plain allocator."""
    yield case("one-arm", "K = 1: there is nothing to choose, and Thompson still samples.",
               case.make_rewards(get_hashed_mean), K=1, M=2, T=10)
    yield case("just-fits", "M = K: no phases, so no restart after M(M+2) pulls.",
               case.make_rewards(get_hashed_mean), K=3, M=3, T=60)
    yield case("room-to-spare", "M > K: the memory has K slots, and MOSS's m is K.",
               case.make_rewards(make_nonstationary_means(31)), K=4, M=9, T=200, eta=0.5)
    yield case("coins", "Rewards of 0 or 1, for long enough that a count passes 8 bits.",
               make_bernoulli_rewards(make_fixed_means(0.3, 0.7, 0.5)), K=3, M=4, T=640)
    yield CaseFactory(case.allocator, "queue")(
        "nobody-waiting", "M > K: the line is never drawn on, not even after the last pull.",
        case.make_rewards(get_hashed_mean), K=2, M=4, T=30)


def _list_phase_cases(case: CaseFactory) -> Iterator[Case]:
    """UCB-M with M < K."""
    yield case("one-subphase", "The horizon ends exactly where the first sub-phase does.",
               case.make_rewards(get_hashed_mean), K=4, M=2, T=8)
    yield case("first-handover", "The most played arm is forwarded; the horizon ends a pull later.",
               make_constant_rewards(0, 1), K=4, M=2, T=9)
    yield case("two-phases", "The smallest K and M. The horizon ends exactly where phase 2 does.",
               case.make_rewards(make_nonstationary_means(11)), K=3, M=2, T=48)
    yield case("ties", "No arm ever pays, so indices tie and so do the most played arms.",
               make_constant_rewards(0), K=5, M=3, T=130, tied_samples=True)
    yield case("one-too-many", "M = K − 1: a last sub-phase has one new arm, and is topped up.",
               case.make_rewards(make_nonstationary_means(17)), K=5, M=4, T=300, eta=0.25)
    yield case("even", "M − 1 divides K − 1. The horizon ends inside a sub-phase.",
               case.make_rewards(make_nonstationary_means(23)), K=7, M=3, T=290, eta=0.75)
    yield case("uneven", "M − 1 does not divide K − 1, and the top-up must skip the incumbent.",
               case.make_rewards(make_fixed_means(0.3, 0.9, 0.2, 0.4, 0.1, 0.5, 0.3)),
               K=7, M=5, T=230, eta=0.2)
    yield case("dethroned", "Each challenger beats the last, so the incumbent keeps changing.",
               case.make_rewards(make_increasing_means(8)), K=8, M=3, T=200, eta=0.5)
    yield case("moving-best", "The best arm moves, and the most played is not the best mean.",
               case.make_rewards(make_nonstationary_means(13)), K=4, M=2, T=400)
    yield case("moving-best-uneven", "Incumbents change in mid-phase, between top-ups.",
               case.make_rewards(make_nonstationary_means(19)), K=6, M=3, T=690, eta=0.5)


def _list_round_cases(case: CaseFactory) -> Iterator[Case]:
    """QUCB-M."""
    yield case("one-round", "The horizon ends exactly where round 1 does.",
               case.make_rewards(get_hashed_mean), alpha="0.205", M=2, T=66)
    yield case("default-alpha", "Four rounds at the paper's α. Each starts afresh from arm 0.",
               case.make_rewards(make_nonstationary_means(29)), alpha="0.205", M=2, T=480)
    yield case("experiments-alpha", "The α of the experiments: the pool grows every round.",
               case.make_rewards(make_increasing_means(9)), alpha="0.347", M=2, T=600, eta=0.2)
    yield case("pool-fits", "Round 1's pool fits in memory, so its budget is t_1; round 2's not.",
               case.make_rewards(make_nonstationary_means(41)), alpha="0.193", M=3, T=560, eta=0.5)


def _list_large_value_cases(case: CaseFactory) -> Iterator[Case]:
    """Numbers too large for narrow integers. The paper level lets a port list its arms."""
    yield case("arms-past-16-bits", "K = 2^16 + 3, which 16 bits would take for 3.",
               case.make_rewards(get_hashed_mean), K=2**16 + 3, M=2, T=56)
    yield case("arms-past-32-bits", "K = 2^40 + 3, which 32 bits would take for 3.",
               case.make_rewards(get_hashed_mean), K=2**40 + 3, M=2, T=56, levels=EXACT)
    yield case("trillion-arms", "K = 10^12: sweep must not store its list of arms.",
               case.make_rewards(make_nonstationary_means(37)), K=10**12, M=5, T=350, levels=EXACT)
    yield case("round-past-32-bits", "t_1 is about 3.7·10^9, and the pool about 2·10^8 arms.",
               case.make_rewards(get_hashed_mean), alpha="0.87", M=2, T=56, levels=EXACT)
    if case.allocator != "thompson":
        yield case("budget-past-16-bits", "b_1 = 66,048, which 16 bits would take for 512.",
                   case.make_rewards(get_hashed_mean), K=300, M=256, T=800)
        yield case("counts-past-16-bits", "An arm is pulled over 65,535 times, then stops paying.",
                   make_bernoulli_rewards(lambda step, arm: 0.6 * (step < 66_500) if arm else 0.1),
                   K=2, M=2, T=68_000)


def _list_long_cases() -> Iterator[Case]:
    """Late phases and late rounds."""
    yield CaseFactory("thompson", "sweep")(
        "late-phases", "Nine phases under Thompson.",
        make_bernoulli_rewards(make_nonstationary_means(211)), K=3, M=2, T=6_000)
    yield CaseFactory("thompson", "queue")(
        "late-rounds", "Five rounds under Thompson.",
        make_bernoulli_rewards(get_hashed_mean), alpha="0.347", M=2, T=3_000)
    yield CaseFactory("ucb1", "queue")(
        "many-phases", "Eight phases with a best arm that moves in mid-phase.",
        make_bernoulli_rewards(make_nonstationary_means(401)), K=8, M=3, T=12_000, eta=0.5)
    yield CaseFactory("moss", "sweep")(
        "many-rounds", "Eight rounds, each cut off in mid-phase.",
        make_bernoulli_rewards(make_nonstationary_means(307)), alpha="0.205", M=2, T=12_000)
    yield CaseFactory("ucb1", "sweep")(
        "paper-sized", "K = 100 and M = 10, as in the experiments, into phase 5.",
        make_bernoulli_rewards(get_hashed_mean), K=100, M=10, T=20_000, eta=0.2)
    yield CaseFactory("ucb1", "sweep")(
        "late-phases", "Fourteen phases: the budget doubles to 65,536, and is spent.",
        make_bernoulli_rewards(make_fixed_means(0.3, 0.2, 0.6)), K=3, M=2, T=200_000, levels=EXACT)
    yield CaseFactory("moss", "queue")(
        "late-phases", "Thirteen phases, with a best arm that moves.",
        make_bernoulli_rewards(make_nonstationary_means(9_001)), K=5, M=3, T=150_000, levels=EXACT)
    yield CaseFactory("ucb1", "queue")(
        "late-rounds", "Eleven rounds: the tenth lasts more than 65,535 pulls.",
        make_bernoulli_rewards(get_hashed_mean), alpha="0.347", M=2, T=150_000, levels=EXACT)
    yield CaseFactory("moss", "sweep")(
        "late-rounds", "M = 10: three rounds whose pools fit in memory, then one that swaps.",
        make_bernoulli_rewards(make_increasing_means(11)),
        alpha="0.205", M=10, T=110_000, levels=EXACT)


def _list_many_subphase_cases() -> Iterator[Case]:
    """Many short sub-phases in one run, for a Thompson that draws its own samples."""
    case = CaseFactory("thompson", "sweep")
    yield case("short-subphases", "Thousands of sub-phases on two slots, to test the posterior.",
               make_bernoulli_rewards(make_fixed_means(0.1, 0.9, 0.5, 0.1, 0.3)),
               K=2_000, M=2, T=24_000, levels=PAPER)
    yield case("short-subphases-of-four", "Hundreds of sub-phases on four slots, likewise.",
               make_bernoulli_rewards(get_hashed_mean), K=601, M=4, T=4_800, levels=PAPER)
# fmt: on
