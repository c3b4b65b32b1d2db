"""Pool the evidence of many runs of one case, whether or not the policy reseeds for each.

Every run receives the same rewards for its first `FINGERPRINT_LENGTH` pulls, so two runs with the
same seed make the same pulls there. A run that repeats an earlier fingerprint is discarded.
Fingerprints themselves are never tested, so discarding a run does not bias the test.
"""

from itertools import starmap

lazy import numpy as np
lazy from numpy.typing import ArrayLike

from ucbm.algorithms.types import Arm, Reward
from ucbm.conformance.monitoring.sequential_test import Rejection, SequentialTest, ThompsonEvidence

FINGERPRINT_LENGTH = 30


class RepeatedRunTest:
    """A `ThompsonTest` that passes the independent pulls of many runs to `test`."""

    def __init__(self, test: SequentialTest) -> None:
        self._test = test
        self._fingerprints: set[tuple[Arm, ...]] = set()
        self._fingerprint: list[Arm] = []
        self._is_duplicate = self._is_last_run = False
        self._run_pull_count = 0
        self.consecutive_duplicate_count = 0

    def start_run(self, is_last: bool) -> None:
        """Start a run. Only the last one flushes the buffered pulls."""
        self._fingerprint, self._is_duplicate, self._is_last_run = [], False, is_last
        self._run_pull_count = 0

    def start_subphase(
        self, min_slot_count: int, max_slot_count: int, incumbent: Arm | None
    ) -> None:
        if not self._is_duplicate:
            untested_count = FINGERPRINT_LENGTH - len(self._fingerprint)
            self._test.start_subphase(min_slot_count, max_slot_count, incumbent, untested_count)

    def observe(self, arm: Arm, reward: Reward) -> Rejection | None:
        self._run_pull_count += 1
        if self._is_duplicate:
            return None
        if self._run_pull_count <= FINGERPRINT_LENGTH:
            self._extend_fingerprint(arm)
        rejection = self._test.observe(arm, reward)
        return rejection and self._locate_in_run(rejection)

    def observe_many(self, arms: ArrayLike, rewards: ArrayLike) -> Rejection | None:
        pulls = zip(np.asarray(arms).tolist(), np.asarray(rewards).tolist(), strict=True)
        return next(filter(None, starmap(self.observe, pulls)), None)

    def flush(self) -> Rejection | None:
        rejection = self._test.flush() if self._is_last_run else None
        return rejection and self._locate_in_run(rejection)

    def get_evidence(self) -> ThompsonEvidence:
        return self._test.get_evidence()

    def _extend_fingerprint(self, arm: Arm) -> None:
        self._fingerprint.append(arm)
        if len(self._fingerprint) == FINGERPRINT_LENGTH:
            fingerprint = tuple(self._fingerprint)
            self._is_duplicate = fingerprint in self._fingerprints
            self._fingerprints.add(fingerprint)
            count = self.consecutive_duplicate_count
            self.consecutive_duplicate_count = count + 1 if self._is_duplicate else 0

    def _locate_in_run(self, rejection: Rejection) -> Rejection:
        message = f"over {len(self._fingerprints):,} runs of this case, {rejection.message}"
        return Rejection(message, self._run_pull_count)
