"""The pytest kit, run as a user runs it."""

import re
import subprocess
import sys

import pytest
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

from ucbm.conformance.diagnosis.faults import FAULTS
from ucbm.conformance.diagnosis.variant import VariantPolicy
from ucbm.testing import Settings, policy_machine

TEST_MODULE = """
from ucbm.conformance.diagnosis.faults import FAULTS
from ucbm.conformance.diagnosis.freedoms import FREEDOMS
from ucbm.conformance.diagnosis.variant import VariantPolicy
from ucbm.testing import Conformance


class Base(Conformance):
    __test__ = False
    examples = 20

    def is_supported(self, settings):
        return settings.memory == 4 and settings.horizon <= 3000

    def create_policy(self, settings, rng):
        return settings.reference(rng)

    def build(self, settings, rng):
        is_basic = (settings.kind, settings.schedule) == ("ucb-m with ucb1", "sweep")
        if not (is_basic and self.is_supported(settings)):
            raise NotImplementedError("unsupported")
        return self.create_policy(settings, rng)


class TestNarrow(Base):
    __test__ = True


class TestFreedom(TestNarrow):
    level = "paper"

    def create_policy(self, settings, rng):
        return VariantPolicy(settings, FREEDOMS["descending"].rules)


class TestUnconstrained(TestNarrow):
    def is_supported(self, settings):
        return settings.arms <= settings.memory


class TestWrong(TestNarrow):
    def create_policy(self, settings, rng):
        return VariantPolicy(settings, FAULTS["bonus-subtracted"].rules)


class TestCrash(TestNarrow):
    def create_policy(self, settings, rng):
        return 1 / 0


class TestDeclared(TestNarrow):
    profile = "profile.toml"


class TestOverstated(TestNarrow):
    profile = {"algorithms": ["ucb-m"], "allocators": ["moss"], "memory": [4], "max_horizon": 300}
"""
PROFILE = """
algorithms = ["ucb-m"]
allocators = ["ucb1"]
schedules = ["sweep"]
memory = [4]
max_horizon = 3000
"""
TESTS = {"test_case", "test_generated_cases", "test_random_cases", "test_adversary"}


def run_pytest(directory, module, *arguments):
    (directory / "test_user.py").write_text(module)
    command = [sys.executable, "-m", "pytest", "-q", "-rA", "--hypothesis-seed=1", *arguments]
    return subprocess.run(command, cwd=directory, capture_output=True, text=True).stdout


def test_verdicts_on_correct_and_wrong_classes(tmp_path):
    (tmp_path / "profile.toml").write_text(PROFILE)
    output = run_pytest(tmp_path, TEST_MODULE, "-k", "not test_case or one-too-many")
    outcomes = {}
    for status, name, test in re.findall(r"^(PASSED|FAILED) \S+::(\w+)::(\w+)", output, re.M):
        outcomes.setdefault(name, {}).setdefault(status, set()).add(test)
    assert outcomes == {
        "TestNarrow": {"PASSED": TESTS},
        "TestFreedom": {"PASSED": TESTS},
        "TestDeclared": {"PASSED": TESTS},
        "TestUnconstrained": {
            "FAILED": {"test_generated_cases"},
            "PASSED": {"test_random_cases", "test_adversary"},
        },
        "TestWrong": {"FAILED": TESTS},
        "TestCrash": {"FAILED": TESTS},
        "TestOverstated": {"FAILED": TESTS},
    }
    for text in ("Inconclusive: no decision tested", "index: expected", "return 1 / 0", "declares"):
        assert text in output


def test_invalid_class_attribute_is_named(tmp_path):
    module = "from ucbm.testing import Conformance\nclass TestA(Conformance): profile = {'arm': 1}"
    assert "TestA: unknown key 'arm'" in run_pytest(tmp_path, module)


TestReferenceAgainstAdversary = policy_machine(Settings.reference, tolerance=1e-12).TestCase
TestReferenceAgainstAdversary.settings = settings(max_examples=25)


def test_machine_finds_a_wrong_recommendation():
    machine = policy_machine(
        lambda run, rng: VariantPolicy(run, FAULTS["incumbent-for-life"].rules, rng)
    )
    with pytest.raises(AssertionError, match="Forwarding"):
        run_state_machine_as_test(machine, settings=settings(phases=["generate"]))
