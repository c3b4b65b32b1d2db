"""Search for a smaller failing case: a smaller K and M, a shorter horizon, and simpler rewards."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, product
from random import Random

from msgspec.structs import replace

from ucbm.algorithms.phases import compute_initial_budget, count_subphases
from ucbm.conformance.cases.recording import NearTieError
from ucbm.conformance.cases.reward_models import make_reward_sequence
from ucbm.conformance.cases.scope import is_sendable
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.fuzz.random_cases import MAX_SHORT_HORIZON, build_task, draw_task
from ucbm.conformance.playing import Outcome, Task
from ucbm.conformance.runner import CaseRunner

SHRINK_TIMEOUT_SECONDS = 20.0
MAX_SETTINGS_COUNT = 60
CASES_PER_SETTINGS = 4
MAX_REDRAW_COUNT = 16
"""Cases with new rewards on the smallest failing settings, which may fail at an earlier pull."""
MAX_REWARD_ATTEMPTS = 150


class Shrinker:
    """`smallest` is the smallest failure so far. Every candidate is inside the runner's scope."""

    def __init__(self, runner: CaseRunner, failure: Outcome, rng: Random) -> None:
        self.smallest = failure
        self._runner, self._rng, self._level = runner, rng, failure.level
        self._deadline = time.monotonic() + (0 if failure.timed_out else SHRINK_TIMEOUT_SECONDS)

    def shrink_failure(self) -> Outcome:
        """Return the smallest failure that is found before the timeout."""
        with suppress(TimeoutError):
            self._truncate_horizon()
            for settings in self._list_smaller_settings():
                if _measure_settings(settings) > _measure_settings(self.smallest.task.settings):
                    break
                for _ in range(CASES_PER_SETTINGS):
                    self._try_task(draw_task(settings, self._rng, self._level))
            self._truncate_horizon()
            settings = self.smallest.task.settings
            for _ in range(MAX_REDRAW_COUNT if settings.horizon <= MAX_SHORT_HORIZON else 0):
                self._try_task(draw_task(settings, self._rng, self._level))
            self._truncate_horizon()
            for rewards in islice(self._iterate_simpler_rewards(), MAX_REWARD_ATTEMPTS):
                self._try_rewards(self.smallest.task.settings, rewards)
            self._truncate_horizon()
        return self.smallest

    def _try_task(self, task: Task, *, accepts_equal: bool = False) -> None:
        if time.monotonic() >= self._deadline:
            raise TimeoutError
        outcome = self._runner.run_task(task)
        if outcome.timed_out:
            raise TimeoutError
        if outcome.result.status == self.smallest.result.status:
            size, smallest_size = _measure_failure(outcome), _measure_failure(self.smallest)
            if size < smallest_size or (accepts_equal and size == smallest_size):
                self.smallest = outcome

    def _try_rewards(self, settings: Settings, rewards: list[float]) -> None:
        with suppress(NearTieError):
            task = build_task(settings, make_reward_sequence(rewards or [0.0]), self._level)
            self._try_task(task, accepts_equal=True)

    def _get_rewards(self) -> list[float]:
        """Return the rewards up to the failure."""
        assert self.smallest.environment is not None
        return [*self.smallest.environment.rewards[: self.smallest.result.pulls], 0.0]

    def _truncate_horizon(self) -> None:
        settings = self.smallest.task.settings
        truncated = replace(settings, horizon=self.smallest.result.pulls + 1)
        if truncated.horizon < settings.horizon and truncated in self._runner.get_scope():
            self._try_rewards(truncated, self._get_rewards())

    def _list_smaller_settings(self) -> list[Settings]:
        """Return the scope's smallest settings for the allocator, with three phases each."""
        failed, candidates = self.smallest.task.settings, {}
        for region in self._runner.get_scope().select(allocators=[failed.allocator]).regions:
            if region.schedule != failed.schedule:
                continue
            for arm_count, memory_size in product(region.arms[:12], region.memory[:6]):
                subphase_count = max(1, count_subphases(arm_count, memory_size))
                horizon = 7 * subphase_count * compute_initial_budget(memory_size)
                settings = region.fit_settings(
                    arms=arm_count,
                    memory=memory_size,
                    horizon=min(horizon, MAX_SHORT_HORIZON) if failed.arms else failed.horizon,
                    eta=failed.eta or 1.0,
                    alpha=failed.alpha or "0.205",
                )
                if settings in region and is_sendable(settings, self._level):
                    candidates[_measure_settings(settings)] = settings
        return [candidates[size] for size in sorted(candidates)[:MAX_SETTINGS_COUNT]]

    def _iterate_simpler_rewards(self) -> Iterator[list[float]]:
        """Yield the current rewards with one block set to 0, or rounded. The blocks halve."""
        width = len(self._get_rewards())
        while width:
            for start, scale in product(range(0, len(self._get_rewards()), width), (0, 1)):
                rewards = self._get_rewards()
                block = rewards[start : start + width]
                if (simpler := [float(scale * round(x)) for x in block]) != block:
                    yield rewards[:start] + simpler + rewards[start + width :]
            width //= 2


def _measure_settings(settings: Settings) -> tuple[bool, int, int]:
    """Order UCB-M before QUCB-M, and then by K and by M."""
    return settings.arms is None, settings.arms or 0, settings.memory


def _measure_failure(outcome: Outcome) -> tuple[int, ...]:
    settings = outcome.task.settings
    return *_measure_settings(settings), outcome.result.pulls, settings.horizon
