"""Play a number of random cases inside an implementation's scope, up to the first failure."""

from collections.abc import Callable
from random import Random

from msgspec.structs import replace

from ucbm.conformance.cases.settings import Level
from ucbm.conformance.check import Session
from ucbm.conformance.fuzz.random_cases import draw_settings, draw_task
from ucbm.conformance.fuzz.shrinking import Shrinker
from ucbm.conformance.playing import Outcome, SkipCause
from ucbm.conformance.reports.results import Report

MAX_INFERENCE_COUNT = 6
MAX_CONSECUTIVE_SKIPS = 2_000


class Fuzzer:
    """Plays `case_count` cases that are not skipped. `on_failure` receives the first failure before
    it is shrunk. The session then records the shrunk one."""

    def __init__(
        self,
        session: Session,
        case_count: int,
        seed: int,
        on_failure: Callable[[Outcome], object] = lambda _outcome: None,
    ) -> None:
        self._session, self._case_count, self._on_failure = session, case_count, on_failure
        self._rng = Random(seed)
        self._played_count = self._inference_count = 0

    def play_random_cases(self) -> None:
        """Play until the count is reached, a case fails, or the scope yields no further case."""
        session, skip_count = self._session, 0
        while self._played_count < self._case_count and skip_count < MAX_CONSECUTIVE_SKIPS:
            if session.has_failed or session.is_unresponsive:
                return
            level: Level = session.options.level
            settings = draw_settings(session.get_scope(), self._rng, level)
            if settings is None:
                return
            if settings.allocator == "thompson" and session.has_own_generator:
                level = "paper"
            is_played = self._record_outcome(
                session.run_task(draw_task(settings, self._rng, level))
            )
            self._played_count += is_played
            skip_count = 0 if is_played else skip_count + 1

    def _record_outcome(self, outcome: Outcome) -> bool:
        """Return whether the case was played. A skip refutes an inferred scope."""
        session = self._session
        if outcome.skip_cause is SkipCause.UNSUPPORTED and session.options.profile.scope is None:
            session.record_support(outcome)
            if self._inference_count < MAX_INFERENCE_COUNT:
                self._inference_count += 1
                session.known_scope = None
            return False
        if outcome.result.is_failure:
            self._on_failure(outcome)
            outcome = Shrinker(session, outcome, self._rng).shrink_failure()
        return session.record(outcome).result.status != "skip"

    def play_missing_cases(self) -> None:
        """Play generated cases, if the random ones left a rule untested or a verdict open."""
        session = self._session
        if session.has_failed:
            return
        summaries = session.results.summarize_evidence(session.get_scope())
        if session.options.profile.known_failures:
            session.play_known_failures()
            session.play_generated_cases()
        elif session.prober.failures or any(summary.missing for summary in summaries):
            session.play_generated_cases(include_limits=False)

    def qualify_report(self, report: Report) -> Report:
        """Return `report`, made inconclusive if it passes on fewer cases than were requested."""
        if report.exit_status != 0 or self._played_count == self._case_count:
            return report
        verdict = (
            f"Inconclusive: it played only {self._played_count:,} of the {self._case_count:,} "
            "requested cases, and skipped the others. Declare its scope in a profile."
        )
        return replace(report, conforms=False, exit_status=2, verdict=verdict)
