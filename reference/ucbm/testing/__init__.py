"""Test a Python implementation with pytest, in the same process (docs/kit.md).

    class TestMine(Conformance):
        def build(self, settings, rng):
            return MyPolicy(settings.arms, settings.memory)

It accepts any object with `select` and `update`. The verdicts are those of `ucbm check`.
"""

from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.cases.strategies import rewards, run_settings, traces
from ucbm.conformance.monitoring.findings import Stop
from ucbm.conformance.monitoring.judge import Judge
from ucbm.conformance.monitoring.readings import Reading
from ucbm.testing.kit import Conformance
from ucbm.testing.state_machine import policy_machine
from ucbm.testing.structure import check_invariants

__all__ = [
    "Conformance",
    "Judge",
    "Reading",
    "Settings",
    "Stop",
    "check_invariants",
    "policy_machine",
    "rewards",
    "run_settings",
    "traces",
]
