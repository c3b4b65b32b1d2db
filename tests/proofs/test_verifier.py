"""What counts as a proof, what a failure reports, and the second solver."""

import re

import pytest

from proofs.prover.evidence import Condition, VerificationError
from proofs.second_solver import confirm_conditions
from proofs.source import positions, schedules
from proofs.source.evidence import source_theorem
from proofs.source.inputs import choose_arms, choose_count
from proofs.symbolic.intrinsics import (
    assume_condition,
    choose_boolean,
    choose_integer,
    prove_condition,
    refute_condition,
)


def get_failure(harness, **cases):
    with pytest.raises(VerificationError) as error_info:
        source_theorem(**cases)(harness).check()
    return str(error_info.value)


def get_successor(values, value):
    return values[values.index(value) + 1]


def test_failure_reports_source_line_condition_and_counterexample():
    def harness():
        values, value = choose_arms("values"), choose_integer("value")
        if value == 7 and values[:1] == (5,) and len(values) == 2 and value in values:
            get_successor(values, value)

    failure = get_failure(harness)
    assert "Condition not proved: the index is in range" in failure
    assert re.search(r"test_verifier.py:\d+: return values\[values.index\(value\) \+ 1\]", failure)
    assert failure.endswith("Counterexample:\n  values_length = 2\n  values = [5, 7]\n  value = 7")


def test_statement_that_fails_only_on_long_sequences_is_not_proved():
    def harness():
        values = [index // 1000 for index in range(choose_count("length", 0))]
        prove_condition(all(value == 0 for value in values))

    assert "Counterexample:" in get_failure(harness)


def test_true_statement_that_z3_cannot_decide_is_not_proved():
    def harness():
        x, y, z = choose_count("x", 1), choose_count("y", 1), choose_count("z", 1)
        prove_condition(x * x * x + y * y * y != z * z * z)

    assert "No counterexample found" in get_failure(harness)


def test_contradictory_hypotheses_fail_the_negative_control():
    def harness():
        values = choose_arms("values")
        assume_condition(0 in values and all(value > 0 for value in values))
        prove_condition(len(values) < 0)
        refute_condition(len(values) == 3)

    assert "negative control was not refuted" in get_failure(harness)


def test_harness_without_negative_control_fails():
    def harness():
        prove_condition(choose_count("x", 1) > 0)

    assert "reaches a negative control" in get_failure(harness)


def test_proof_on_one_path_is_not_reused_without_its_hypothesis():
    def harness(minimum):
        value = choose_integer("value")
        if choose_boolean("is_bounded"):
            assume_condition(value > 5)
        else:
            assume_condition(value > minimum)
        prove_condition(value > 2)
        refute_condition(value == 9)

    assert get_failure(harness, minimum=(3, 1)).startswith("failed, minimum=1\n")


def test_uncaught_exception_fails_at_its_raise_statement():
    def harness():
        if choose_integer("value") == 2**100:
            raise KeyError()

    failure = get_failure(harness)
    assert "no KeyError" in failure
    assert ": raise KeyError()" in failure
    assert f"value = {2**100}" in failure


@pytest.mark.parametrize(
    "theorem",
    [positions.first_position_is_valid, schedules.first_memory_is_bounded],
    ids=lambda theorem: theorem.name,
)
def test_cvc5_confirms_exported_conditions(theorem):
    conditions, lines = [*theorem.export_conditions()], []
    assert len(conditions) > 5
    assert confirm_conditions(conditions, lines.append)
    assert lines == [f"cvc5 confirms {len(conditions)} of {len(conditions)} conditions."]


def test_cvc5_does_not_confirm_a_satisfiable_condition():
    script, lines = "(set-logic ALL)(declare-const x Int)(assert (> x 0))(check-sat)", []
    assert not confirm_conditions([Condition("x ≤ 0", script)], lines.append)
    assert lines == ["cvc5 answers sat: x ≤ 0", "cvc5 confirms 0 of 1 conditions."]


def test_cvc5_does_not_confirm_an_undecided_condition():
    declarations = "".join(f"(declare-const {x} Int)(assert (> {x} 0))" for x in "xyz")
    script = f"(set-logic ALL){declarations}(assert (= (+ (* x x x) (* y y y)) (* z z z)))"
    conditions, lines = [Condition("Fermat", f"{script}(check-sat)")], []
    assert not confirm_conditions(conditions, lines.append, cpu_limit_seconds=0.1)
    assert lines == ["cvc5 answers unknown: Fermat", "cvc5 confirms 0 of 1 conditions."]
