"""The base class whose methods are the pytest tests of an implementation."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, NoReturn

import hypothesis
from hypothesis.stateful import run_state_machine_as_test
lazy import pytest

from ucbm.algorithms.parameters import validate_integer
from ucbm.algorithms.randomness import Randomness
from ucbm.algorithms.types import InputError, Policy
from ucbm.conformance.cases.profile import Profile, parse_profile, read_profile
from ucbm.conformance.cases.settings import LEVELS, Level, Settings, validate_choice
from ucbm.conformance.check import CheckOptions, Session, list_standard_tasks
from ucbm.conformance.fuzz.fuzzer import Fuzzer
from ucbm.conformance.playing import Task
from ucbm.conformance.ports.implementation import InProcessImplementation
from ucbm.conformance.reports.diagnosis_text import wrap_diagnosis
from ucbm.conformance.reports.results import Report
from ucbm.conformance.reports.text import format_failures, format_result, format_summary
from ucbm.conformance.runner import MAX_SHORT_HORIZON
from ucbm.testing.state_machine import build_machine

SESSION_COUNT = 1_000
"""An upper bound on the tests of one class. They share the false-positive rate equally."""


class Conformance:
    """Subclass this under a name that starts with Test, and define `build`."""

    level: ClassVar[Level] = "exact"
    profile: ClassVar[Mapping[str, Any] | str | PathLike[str] | None] = None
    """A profile's keys, or the path of its TOML file. By default, the scope is inferred."""
    tolerance: ClassVar[float | None] = None
    examples: ClassVar[int] = 100
    """The number of random cases."""
    seed: ClassVar[int] = 0
    _diagnoses: ClassVar[dict[tuple[type, str], str | None]] = {}

    def build(self, settings: Settings, rng: Randomness) -> Policy:
        """Return a new policy. Raise NotImplementedError to skip these settings.

        Thompson samples from `rng.betavariate`, or else its pulls are tested statistically.
        """
        raise TypeError(f"{type(self).__name__} must define build(self, settings, rng)")

    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        if "task" in metafunc.fixturenames:
            try:
                options = self._create_session().options
                validate_integer("examples", self.examples, minimum=1)
            except (InputError, OSError) as error:
                pytest.fail(f"{type(self).__name__}: {error}", pytrace=False)
            tasks = list_standard_tasks(options.level, options.profile.scope)
            metafunc.parametrize("task", tasks, ids=lambda task: task.name)

    def test_case(self, task: Task) -> None:
        """One standard case of `ucbm check`."""
        session = self._create_session(is_narrowed=True)
        result = session.play(task).result
        if result.finding is None:
            if (report := session.build_report()).exit_status:  # It is a listed known failure.
                pytest.fail(report.verdict, pytrace=False)
        elif result.status == "skip":
            pytest.skip(result.finding.message)
        elif result.known_failure:
            pytest.xfail(result.finding.message)
        else:
            # One diagnosis serves all the cases of an algorithm and allocator.
            if (key := (type(self), task.settings.kind)) not in self._diagnoses:
                session.diagnose()
                self._diagnoses[key] = session.build_report().diagnosis
            diagnosis = self._diagnoses[key]
            suffix = f"\n\n{wrap_diagnosis(diagnosis)}" if diagnosis else ""
            pytest.fail(format_result(result) + suffix, pytrace=False)

    def test_generated_cases(self) -> None:
        """The cases that `ucbm check` generates in the scope. Every rule must be tested."""
        session = self._create_session(risk_share=0.5)
        profile = session.options.profile
        # The generated cases complement these, which supply most evidence in a complete scope.
        for task in list_standard_tasks(session.options.level, profile.scope):
            if task.settings.horizon <= MAX_SHORT_HORIZON or profile.is_known_failure(task.name):
                session.play(task)
        session.play_generated_cases()
        session.diagnose()
        if (report := session.build_report()).exit_status:
            _fail_test(report)

    def test_random_cases(self) -> None:
        """Random cases in the scope, as `ucbm fuzz` sends them. A failure is shrunk."""
        session = self._create_session(is_narrowed=True)
        fuzzer = Fuzzer(session, self.examples, self.seed)
        fuzzer.play_random_cases()
        session.diagnose()
        if (report := fuzzer.qualify_report(session.build_report())).exit_status:
            _fail_test(report)

    def test_adversary(self) -> None:
        """The invariants, against rewards that Hypothesis chooses as it observes the pulls."""
        options = hypothesis.settings(
            max_examples=max(1, self.examples // 4),
            deadline=None,
            report_multiple_bugs=False,
            suppress_health_check=[hypothesis.HealthCheck.too_slow],  # That depends on `build`.
        )
        machine = build_machine(self._create_session(), None)
        run_state_machine_as_test(machine, settings=options)

    def _create_session(
        self, *, is_narrowed: bool = False, risk_share: float = 0.25 / SESSION_COUNT
    ) -> Session:
        if isinstance(self.profile, Mapping):
            profile = parse_profile(self.profile)
        elif isinstance(self.profile, str | PathLike):
            profile = read_profile(Path(self.profile))
        elif self.profile is None:
            profile = Profile()
        else:
            raise InputError(f"profile must be a mapping or a path, got {self.profile!r}")
        options = CheckOptions(
            level=validate_choice("level", self.level, LEVELS),
            profile=profile,
            tolerance=parse_profile({"tolerance": self.tolerance}).tolerance,
            is_narrowed=is_narrowed,
            risk_share=risk_share,
        )
        return Session(InProcessImplementation(self.build), options)


def _fail_test(report: Report) -> NoReturn:
    text = format_failures(report) + format_summary(report)
    if report.exit_status == 2:
        text += "\n\nIn the kit, the class attribute `profile` declares the scope."
    pytest.fail(text, pytrace=False)
