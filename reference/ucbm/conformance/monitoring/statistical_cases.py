"""The cases that test a Thompson that draws its own samples, chosen within a port's scope.

No reward depends on the arm pulled, so all are known in advance and the arms are exchangeable.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import shake_128
from itertools import count
from time import monotonic

from msgspec.structs import replace

from ucbm.algorithms.types import Reward
from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.reward_models import make_reward_sequence
from ucbm.conformance.cases.round_plans import RoundPlan, iterate_subphase_spans
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.monitoring.judge import Judge
from ucbm.conformance.monitoring.readings import Reading
from ucbm.conformance.monitoring.sequential_test import SequentialTest
from ucbm.conformance.monitoring.thompson.repeated_runs import FINGERPRINT_LENGTH, RepeatedRunTest

FIRST_PULLS_BUDGET, SLOT_ORDER_BUDGET, LATE_PULLS_BUDGET = 1_200_000, 1_100_000, 80_000
"""The pulls of each kind of case."""

COMBINED_BUDGET = 2_000_000
"""The pulls of `first-pulls` in a scope that has no separate `slot-order` case."""

MAX_MEMORY_SIZE = 16
FIRST_PULLS_SAMPLE_RATE, LATE_PULLS_SAMPLE_RATE = 2, 24
"""The reference samples for each pull after the first pulls of a sub-phase."""

RUN_OVERHEAD_PULLS = 16
"""The cost of starting a run, in pulls."""

MAX_CONSECUTIVE_DUPLICATES = 30
"""After this many repeated fingerprints, the port is taken to reseed identically for each run."""

MAX_SECONDS_PER_PULL = 25e-6
"""Repeated runs stop after this time for each pull of their budget: a port may start slowly."""

PREFERRED_SETTINGS = [
    Settings(
        algorithm="ucb-m",
        allocator="thompson",
        schedule="sweep",
        arms=arm_count,
        memory=memory_size,
        horizon=FIRST_PULLS_BUDGET,
    )
    for arm_count, memory_size in ((200_000, 2), (3, 2), (200_000, 3), (15, 8))
]
"""The candidates for a port that supports all settings."""

_REWARD_BY_BYTE = (0.0, 1.0) * 128


@dataclass(frozen=True)
class StatisticalCase:
    """About `pull_budget` pulls: one run of `settings`, or many runs of `repeated_horizon` pulls.

    Rewards are Bernoulli(1/2). If `late_reward` is set, they are that value from pull
    `random_reward_count` + 1 of each sub-phase.
    """

    name: str
    purpose: str
    settings: Settings
    pull_budget: int
    sample_rate: int
    repeated_horizon: int | None = None
    late_reward: Reward | None = None
    random_reward_count: int = 0
    max_seconds_per_pull: float = MAX_SECONDS_PER_PULL

    def iterate_runs(self, reading: Reading, risk: float) -> Iterator[tuple[Case, Judge]]:
        """Yield each run after the previous one has passed. All of them together have `risk`."""
        if self.repeated_horizon is None:
            yield self._build_single_run(reading, risk)
            return
        settings = replace(self.settings, horizon=self.repeated_horizon)
        tests: dict[RoundPlan, RepeatedRunTest]
        tests = defaultdict(lambda: RepeatedRunTest(self._create_test(risk / 2)))
        deadline = monotonic() + self.max_seconds_per_pull * self.pull_budget
        run_count = self.pull_budget // (settings.horizon + RUN_OVERHEAD_PULLS)
        is_last = False

        def continue_test(plan: RoundPlan) -> RepeatedRunTest:
            tests[plan].start_run(is_last)
            return tests[plan]

        for number in count(1):
            reseeds = any(
                test.consecutive_duplicate_count >= MAX_CONSECUTIVE_DUPLICATES
                for test in tests.values()
            )
            is_last = reseeds or number >= run_count or monotonic() > deadline
            judge = Judge(settings, reading, create_test=continue_test)
            yield self._build_case(settings, number), judge
            if reseeds:
                yield self._build_single_run(reading, risk / 2)
            if is_last:
                return

    def _create_test(self, risk: float) -> SequentialTest:
        return SequentialTest(risk, sample_rate=self.sample_rate, rewards_ignore_arms=True)

    def _build_single_run(self, reading: Reading, risk: float) -> tuple[Case, Judge]:
        judge = Judge(self.settings, reading, create_test=lambda _plan: self._create_test(risk))
        return self._build_case(self.settings, 0), judge

    def _build_case(self, settings: Settings, run_number: int) -> Case:
        shared_bytes = shake_128(self.name.encode()).digest(FINGERPRINT_LENGTH)
        own_bytes = shake_128(f"{self.name} {run_number}".encode()).digest(settings.horizon)
        rewards = [_REWARD_BY_BYTE[byte] for byte in (shared_bytes + own_bytes)[: settings.horizon]]
        if self.late_reward is not None:
            for span in iterate_subphase_spans(settings):
                late_pulls = slice(span.start + self.random_reward_count, span.stop)
                rewards[late_pulls] = [self.late_reward] * len(rewards[late_pulls])
        reward_function = make_reward_sequence(rewards)
        return Case(self.name, self.purpose, settings, reward_function, known_rewards=rewards)


def list_statistical_cases(candidates: Iterable[Settings]) -> list[StatisticalCase]:
    """Return the cases for a port that supports `candidates`, and any lower horizon."""
    by_memory: dict[int, list[Settings]] = defaultdict(list)
    for settings in sorted(candidates, key=_rank_candidate):
        if settings.arms != 1:
            by_memory[settings.memory].append(settings)
    if not by_memory:
        return []
    sizes = sorted(by_memory)
    smallest, *larger = sizes[:1] + [size for size in sizes[1:] if size <= MAX_MEMORY_SIZE]
    narrow, wide = by_memory[smallest][0], by_memory[max([smallest, *larger])][0]
    cases = [
        _design_late_pulls(
            "equal-arms", "Long sub-phases on arms of equal mean, for large Beta parameters.", wide
        ),
        _design_late_pulls(
            "rare-successes",
            "Only the first pulls of a sub-phase can succeed, so the first parameter stays small.",
            narrow,
            late_reward=0.0,
            random_reward_count=2 * smallest + 2,
        ),
        _design_late_pulls(
            "no-failures", "Every pull succeeds, so the second parameter stays 1.", narrow, 1.0
        ),
    ]
    purpose = "Many sub-phases on the smallest memory, for the probabilities of their first pulls."
    if smallest > 2 or not larger:
        budget = COMBINED_BUDGET
        return [*cases, _design_first_pulls("first-pulls", purpose, by_memory[smallest], budget)]
    return [
        *cases,
        _design_first_pulls("first-pulls", purpose, by_memory[smallest], FIRST_PULLS_BUDGET),
        _design_first_pulls(
            "slot-order",
            "Many sub-phases with several challengers, for a preference among them.",
            by_memory[larger[0]],
            SLOT_ORDER_BUDGET,
        ),
    ]


def _rank_candidate(settings: Settings) -> tuple[int, bool, float]:
    """Order long horizons first, then settings that evict arms, then few arms."""
    fits_in_memory = settings.arms is not None and settings.arms <= settings.memory
    size = settings.arms or float(settings.alpha or 0)
    return -min(settings.horizon, LATE_PULLS_BUDGET), fits_in_memory, size


def _limit_horizon(settings: Settings, pull_budget: int) -> Settings:
    return replace(settings, horizon=min(settings.horizon, pull_budget))


def _format_name(settings: Settings, title: str) -> str:
    return f"{settings.algorithm}-thompson-statistical-{title}"


def _design_late_pulls(
    title: str,
    purpose: str,
    candidate: Settings,
    late_reward: Reward | None = None,
    random_reward_count: int = 0,
) -> StatisticalCase:
    settings = _limit_horizon(candidate, LATE_PULLS_BUDGET)
    is_repeated = FINGERPRINT_LENGTH < settings.horizon < LATE_PULLS_BUDGET // 2
    repeated_horizon = settings.horizon if is_repeated else None
    name = _format_name(settings, title)
    return StatisticalCase(
        name,
        purpose,
        settings,
        LATE_PULLS_BUDGET,
        LATE_PULLS_SAMPLE_RATE,
        repeated_horizon,
        late_reward,
        random_reward_count,
    )


def _design_first_pulls(
    title: str, purpose: str, candidates: list[Settings], pull_budget: int
) -> StatisticalCase:
    """Choose the candidate and the horizon that start the most testable sub-phases."""
    designs: list[tuple[float, Settings, int | None]] = []
    for candidate in candidates:
        settings = _limit_horizon(candidate, pull_budget)
        starts = [span.start for span in iterate_subphase_spans(settings)]
        # A single run does not depend on how the port seeds its runs, so it has priority.
        designs.append((1.25 * len(starts), settings, None))
        tested_starts = starts[bisect_left(starts, FINGERPRINT_LENGTH) :]
        if tested_starts and len(starts) * starts[1] < 0.8 * pull_budget:
            horizons = [min(start + starts[1], settings.horizon) for start in tested_starts]
            subphase_count, horizon = max(
                (number * (pull_budget // (horizon + RUN_OVERHEAD_PULLS)), horizon)
                for number, horizon in enumerate(horizons, 1)
            )
            designs.append((subphase_count, settings, horizon))
    _, settings, repeated_horizon = max(designs, key=lambda design: design[0])
    name = _format_name(settings, title)
    return StatisticalCase(
        name, purpose, settings, pull_budget, FIRST_PULLS_SAMPLE_RATE, repeated_horizon
    )
