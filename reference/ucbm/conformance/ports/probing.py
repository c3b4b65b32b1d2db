"""Ask an implementation whether it supports given settings, and remember each answer."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import override

from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.cases.scope import Region
from ucbm.conformance.cases.settings import MAX_INTEGER, Settings
from ucbm.conformance.monitoring.environments import Environment
from ucbm.conformance.monitoring.findings import Stop
from ucbm.conformance.ports.implementation import Implementation

MAX_CRASH_COUNT = 20
MAX_HINT_COUNT = 12
MAX_SEARCH_SECONDS = 15.0
SEARCH_SECONDS_PER_PROBE = 0.005
"""A search with faster probes is never cut short, so its result does not depend on the load."""
HINT = re.compile(
    r"(?<![A-Za-z\d.])(\d+(?:[,_]\d{3})*(?:\.\d+)?(?:e\d\d?)?)(?:(?:\^|\*\*)(\d\d?))?"
)


class _ProbeEnvironment(Environment):
    """Ends the case at its first request, which shows that it was not skipped."""

    @override
    def _get_sample(self, a: float, b: float) -> float:
        raise Stop("pass", "the settings are supported")

    @override
    def _get_reward(self, arm: Arm) -> Reward:
        raise Stop("pass", "the settings are supported")


class Prober:
    """Settings are supported unless they are skipped: a later case reports a crash on them."""

    def __init__(self, implementation: Implementation) -> None:
        self._implementation = implementation
        self._answers: dict[object, dict[Settings, bool]] = defaultdict(dict)
        self._hints: dict[float, None] = {}
        """The numbers in skip reasons, in order of appearance."""
        self.failures: list[tuple[Settings, Stop]] = []
        """The probes that got no usable answer."""
        self._elapsed_seconds = 0.0

    @property
    def is_responsive(self) -> bool:
        """Whether probing continues. It stops after a timeout, or after many crashes."""
        has_timed_out = any(stop.timed_out for _, stop in self.failures)
        return not has_timed_out and len(self.failures) < MAX_CRASH_COUNT

    @property
    def has_search_time(self) -> bool:
        """Whether there is time for unlikely settings. A port may restart for each probe."""
        probe_count = sum(map(len, self._answers.values()))
        return self._elapsed_seconds < MAX_SEARCH_SECONDS + SEARCH_SECONDS_PER_PROBE * probe_count

    def list_answers(self, region: Region, *, is_supported: bool) -> list[Settings]:
        """Return the settings of the variant of `region` that got this answer."""
        answers = self._answers[region.variant].items()
        return [settings for settings, answer in answers if answer == is_supported]

    def list_integer_hints(self) -> list[int]:
        """Return the first integers in the skip reasons."""
        return [int(hint) for hint in self._hints if hint.is_integer()][:MAX_HINT_COUNT]

    def list_fractional_hints(self) -> list[float]:
        """Return the first other numbers in the skip reasons."""
        return [hint for hint in self._hints if not hint.is_integer()][:MAX_HINT_COUNT]

    def record_answer(self, settings: Settings, skip_reason: str | None) -> None:
        """Record that `settings` were skipped with `skip_reason`, or were played if it is None."""
        self._answers[settings.variant][settings] = skip_reason is None
        if skip_reason is not None:
            echoed = settings.arms, settings.memory, settings.horizon, settings.eta
            alpha = float(settings.alpha or 0)
            numbers = (x for x in _find_numbers(skip_reason) if x not in echoed and x != alpha)
            self._hints |= dict.fromkeys(numbers)

    def is_supported(self, settings: Settings) -> bool:
        """Return whether the implementation starts to play `settings`."""
        answers = self._answers[settings.variant]
        if settings not in answers and self.is_responsive:
            start_time, skip_reason = time.monotonic(), None
            try:
                self._implementation.play(_ProbeEnvironment(settings))
            except Stop as stop:
                if stop.status == "skip":
                    skip_reason = stop.finding.message
                elif stop.status == "error":
                    self.failures.append((settings, stop))
            self.record_answer(settings, skip_reason)
            self._elapsed_seconds += time.monotonic() - start_time
        return answers.get(settings, False)


class SkipRecorder:
    """An implementation that reports each skipped case to `prober`."""

    def __init__(self, implementation: Implementation, prober: Prober) -> None:
        self._implementation, self._prober = implementation, prober
        self.skipped_settings: list[Settings] = []

    def play(self, environment: Environment) -> None:
        try:
            self._implementation.play(environment)
        except Stop as stop:
            if stop.status == "skip":
                self.skipped_settings.append(environment.settings)
                self._prober.record_answer(environment.settings, stop.finding.message)
            raise

    def restart(self) -> None:
        self._implementation.restart()


def _find_numbers(text: str) -> Iterator[float]:
    """Yield the positive numbers in `text`, such as 8, 0.347, 65,535, 1e6 and 2^16."""
    for digits, exponent in HINT.findall(text):
        with suppress(OverflowError):
            if 0 < (number := float(digits.replace(",", "")) ** int(exponent or 1)) <= MAX_INTEGER:
                yield number
