"""A sample of the mutation run: each mutant breaks an invariant, and a theorem rejects it."""

import contextlib
import importlib
import io
import os

import pytest

from proofs.claims import list_evidence
from proofs.prover.evidence import Evidence
from tests.proofs.isolation import ALGORITHMS, ROOT, call_with_mutant, find_violation

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="mutants run in forked processes"),
    pytest.mark.filterwarnings("ignore:.*use of fork"),
]

MUTANTS = [
    ("phases", "memory_size - 3", "memory_size - 4", "positions.first_position_is_valid"),
    ("phases", "subphase + 1 < sub", "subphase + 1 <= sub", "positions.next_position_is_valid"),
    ("schedules", "- 1), incumbent)", "- 1), phase_incumbent)", "schedules.next_memory_is_bounded"),
    ("schedules", "Arm = 1", "Arm = 2", "schedules.first_memory_is_bounded"),
    ("schedules", "if subphase == 0", "if subphase >= 0", "schedules.next_plan_makes_progress"),
    ("persistent_fifo", "split_index, stop)", "start, stop)", "contracts.fifo_meets_contract"),
    ("allocators", "max(self.counts)", "min(self.counts)", "ucb_m.select_preserves_invariant"),
    ("allocators", "2.0 * log(clock)", "1.0 * log(clock)", "ucb_m.update_preserves_invariant"),
    ("allocators", "[0] * len", "[1] * len", "ucb_m.constructor_establishes_invariant"),
    ("ucb_m", "sub.clock += 1", "sub.clock += 2", "ucb_m.update_preserves_invariant"),
    ("ucb_m", "Pulled(sub.memory[slot]", "Pulled(slot", "ucb_m.update_preserves_invariant"),
    ("rounds", "base << number", "base * 2 * number", "qucb_m.select_pulls_from_pool"),
    ("qucb_m", "(current.pool_size, ", "(current.pool_size + 1, ", "qucb_m.state_reports_round"),
]  # fmt: skip


def mutate_source(module, original, replacement):
    source = (ALGORITHMS / f"{module}.py").read_text(encoding="utf-8")
    assert source.count(original) == 1
    return source.replace(original, replacement)


def check_mutant(evidence_name):
    module, name = evidence_name.split(".")
    try:
        getattr(importlib.import_module(f"proofs.source.{module}"), name).check()
    except Exception as error:
        return find_violation(), f"{type(error).__name__}: {error}"
    return find_violation(), "accepted"


def run_command(*arguments):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as stream:
        exit_status = importlib.import_module("proofs.__main__").main(arguments)
    return exit_status, stream.buffer.getvalue().decode()


def test_oracle_accepts_the_reference():
    assert find_violation() is None


@pytest.mark.parametrize(("module", "original", "replacement", "evidence_name"), MUTANTS)
def test_mutant_is_rejected(module, original, replacement, evidence_name):
    source = mutate_source(module, original, replacement)
    violation, failure = call_with_mutant(module, source, check_mutant, evidence_name)
    assert violation is not None
    assert failure.startswith("VerificationError")
    assert "Counterexample:" in failure or evidence_name.startswith("contracts")


def test_command_exits_1_on_a_fault_that_needs_a_million_arms():
    """No test runs that many arms, so the oracle accepts this mutant."""
    original = "return list_index + (list_index >= excluded_arm)"
    source = mutate_source("schedules", original, f"{original} + (list_index == 1_000_000)")
    assert call_with_mutant("schedules", source, find_violation) is None
    exit_status, output = call_with_mutant("schedules", source, run_command, "Space bound")
    assert exit_status == 1
    assert "Condition not proved" in output
    assert "check(check_bounded_memory(size, memory, memory[0]))" in output
    assert int(output.partition(" K = ")[2].split()[0]) > 1_000_000


def test_every_source_theorem_supports_a_claim():
    paths = ROOT.glob("proofs/source/[!_]*.py")
    modules = [importlib.import_module(f"proofs.source.{path.stem}") for path in paths]
    written = {x for module in modules for x in vars(module).values() if isinstance(x, Evidence)}
    assert len(written) > 20
    assert written <= set(list_evidence())
