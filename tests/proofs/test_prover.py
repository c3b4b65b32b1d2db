"""The prover rejects false steps, vacuous hypotheses, true negative controls and misused rules."""

from fractions import Fraction

import pytest
import sympy
import z3
from hypothesis import given, settings
from hypothesis import strategies as st

from proofs.prover.evidence import (
    Verdict,
    VerificationError,
    counterexample,
    derivation,
    finite_check,
)
from proofs.prover.intervals import (
    compute_enclosure,
    convert_from_sympy,
    convert_to_sympy,
    format_certified,
)
from proofs.prover.solver import Solver, Status
from proofs.prover.statements import assumption, definition, theorem
from proofs.prover.terms import (
    E,
    Integer,
    Real,
    Sequence,
    Sum,
    ceil,
    exp2,
    log,
    make_opaque,
    make_symbol,
    make_term,
    sqrt,
)
from proofs.prover.verification import Claim, ClaimVerifier
from proofs.theorems import logarithms

entry = Sequence("entry")
total = Sum("0 + 1 + 2 + …", summand=lambda i: i)


@theorem
def square_is_at_least_base(p, n: Integer):
    p.state_hypotheses(n >= 1)
    p.derive_conclusions(n * n >= n)
    p.add_negative_control(n * n > n)


@definition()
def contradictory_definition(p, n: Integer):
    p.derive_conclusions(entry(n) < entry(n))


@assumption("positivity")
def entries_are_positive(p, n: Integer):
    p.derive_conclusions(entry(n) > 0)


@theorem
def two_entries_are_positive(p):
    p.apply_lemma(entries_are_positive, 0)
    p.apply_lemma(entries_are_positive, 1)
    p.derive_conclusions(entry(0) + entry(1) > 0)
    p.add_negative_control(entry(0) > 1)


def derive_false_step(p, n: Integer):
    p.derive_conclusions(n * n > n)


def derive_integer_fact_for_reals(p, x: Real):
    p.derive_conclusions(x * x >= x)


def state_contradictory_hypotheses(p, n: Integer):
    p.state_hypotheses(n > 0, n < 1)
    p.derive_conclusions(n == 7)
    p.add_negative_control(n == 8)


def state_impossible_logarithm(p, x: Real):
    p.state_hypotheses(x > 1, log(x) < 0)
    p.derive_conclusions(x > 0)
    p.add_negative_control(x > 3, x=2)


def add_true_control(p, n: Integer):
    p.derive_conclusions(n * n >= 0)
    p.add_negative_control(n * n >= n)


def add_undecidable_control(p, x: Real):
    p.state_hypotheses(x > 1)
    p.derive_conclusions(x > 0)
    p.add_negative_control(log(x) > 0)


def omit_control(p, n: Integer):
    p.derive_conclusions(n == n)


def omit_conclusion(p, n: Integer):
    p.add_negative_control(n > n)


def ignore_lemma_hypothesis(p, n: Integer):
    p.apply_lemma(square_is_at_least_base, n)
    p.derive_conclusions(n >= 1)


def apply_contradictory_definition(p, n: Integer):
    p.apply_lemma(contradictory_definition, n)
    p.derive_conclusions(n == 7)
    p.add_negative_control(n == 8)


def apply_contradiction_in_induction(p, n: Integer):
    p.state_hypotheses(n >= 0)
    with p.apply_induction(lambda i: i <= 0, 0, n) as i:
        p.apply_lemma(contradictory_definition, i)
    p.derive_conclusions(n <= 0)
    p.add_negative_control(n < 0)


def state_late_hypothesis(p, n: Integer):
    p.derive_facts(n == n)
    p.state_hypotheses(n > 0)


def use_unestablished_fact(p, n: Integer):
    p.derive_conclusions(n > 0, by=[n > 0])


def use_fact_of_closed_case(p, n: Integer):
    with p.assume_case(n > 0):
        positive = p.derive_facts(n > 0)
    p.derive_conclusions(n > 0, by=[positive])


def use_case_condition_outside_case(p, n: Integer):
    with p.assume_case(n > 0):
        p.derive_facts(n > 0)
    p.derive_conclusions(n > 0)


def conclude_inside_case(p, n: Integer):
    with p.assume_case(n > 0):
        p.derive_conclusions(n > 0)


def make_induction(claim, minimum=0):
    def write_proof(p, n: Integer):
        p.state_hypotheses(n >= minimum)
        with p.apply_induction(claim, 0, n):
            pass
        p.derive_conclusions(claim(n))
        p.add_negative_control(~claim(n), n=3)

    return write_proof


def divide_by_zero(p, x: Real):
    p.derive_conclusions(x / x == 1)


def take_root_of_negative(p, x: Real):
    p.derive_conclusions(sqrt(x) ** 2 == x)


@pytest.mark.parametrize(
    ("write_proof", "message"),
    [
        (derive_false_step, r"test_prover.py:\d+ does not follow"),
        (derive_integer_fact_for_reals, "does not follow"),
        (state_contradictory_hypotheses, "hypotheses are unsatisfiable"),
        (state_impossible_logarithm, "hypotheses are unsatisfiable"),
        (add_true_control, "control was not refuted"),
        (add_undecidable_control, "Z3 could not rule out"),
        (omit_control, "no negative control"),
        (omit_conclusion, "no conclusion"),
        (ignore_lemma_hypothesis, "does not follow"),
        (apply_contradictory_definition, "control was not refuted"),
        (apply_contradiction_in_induction, "vacuous"),
        (state_late_hypothesis, "follows a step"),
        (use_unestablished_fact, "not established"),
        (use_fact_of_closed_case, "not established"),
        (use_case_condition_outside_case, "does not follow"),
        (conclude_inside_case, "inside a case"),
        pytest.param(make_induction(lambda i: i >= 1), "does not follow", id="no base"),
        pytest.param(make_induction(lambda i: i <= 5), "does not follow", id="no step"),
        pytest.param(
            make_induction(lambda i: i >= 0, minimum=-1), "does not follow", id="backwards"
        ),
        pytest.param(make_induction(lambda i: total(i) == i), "does not follow", id="a wrong sum"),
        (divide_by_zero, "does not follow"),
        (take_root_of_negative, "does not follow"),
    ],
)
def test_invalid_proof_is_rejected(write_proof, message):
    with pytest.raises(VerificationError, match=message):
        theorem(write_proof).check()


def test_an_induction_unfolds_its_sums():
    gauss = theorem(make_induction(lambda i: 2 * total(i) == i * (i - 1)))
    assert compute_verdict(gauss) is Verdict.PROVED


def test_exhausted_resource_limit_fails():
    with pytest.raises(VerificationError, match="Z3 could not rule out"):
        square_is_at_least_base.check(resource_limits=[1])


def test_each_step_exports_an_unsatisfiable_script():
    conditions = [*logarithms.log_increases.export_conditions()]
    assert len(conditions) == len(logarithms.log_increases.build_proof().steps)
    for condition in conditions:
        solver = z3.Solver()
        solver.from_string(condition.smtlib)
        assert solver.check() == z3.unsat
    with pytest.raises(VerificationError, match="does not follow"):
        [*theorem(derive_false_step).export_conditions()]


def test_integer_lemma_rejects_real_argument():
    with pytest.raises(TypeError, match="sort integer"):
        square_is_at_least_base.instantiate_proof(make_symbol("x", "real"))


def test_python_cannot_branch_on_a_term_or_round_one():
    n = make_symbol("n", "integer")
    with pytest.raises(TypeError, match="not a Python condition"):
        max(n, 1)
    with pytest.raises(TypeError, match="ints and Fractions"):
        n * 0.1


@settings(max_examples=30, deadline=None)
@given(st.integers(-50, 50), st.integers(1, 9))
def test_terms_compute_as_python_does(a, b):
    def combine_operators(x, y):
        return (x // y + x % y * (x >= y) - (x < 0) * (x != y)) * (1 + (x == y)) - (3 - x) ** 2

    x, y = make_symbol("x", "integer"), make_symbol("y", "integer")
    inputs, same = [x == a, y == b], make_opaque(combine_operators(x, y)) == combine_operators(a, b)
    assert Solver().solve_formulas([*inputs, same], Status.SAT).status is Status.SAT
    assert Solver().solve_formulas([*inputs, ~same], Status.UNSAT).status is Status.UNSAT


@settings(max_examples=30, deadline=None)
@given(st.fractions(Fraction(1, 100), 100, max_denominator=1000))
def test_enclosure_is_narrow_and_contains_value(x):
    formula = sqrt(x) * log(x + E) / exp2(x / 7) - make_term(x) ** Fraction(1, 3)
    low, high = compute_enclosure(formula)
    assert (
        low
        <= Fraction(str(convert_to_sympy(formula).evalf(60)))
        <= high
        < low + Fraction(1, 10**20)
    )


def test_exact_values_are_enclosed_exactly():
    assert compute_enclosure(ceil(make_term(32768) ** Fraction(1, 5))) == (8, 8)
    assert compute_enclosure(log(Fraction(1, 8))) == (-3, -3)


def test_only_certified_digits_are_formatted():
    assert format_certified(convert_from_sympy(sympy.log(2) / sympy.E), 6) == "0.254995"
    with pytest.raises(ArithmeticError, match="rounds to both"):
        format_certified(sqrt(2), 40)
    with pytest.raises(ArithmeticError, match="no value"):
        compute_enclosure(log(0))


@pytest.mark.parametrize("x", [Fraction(1, 7), Fraction(9, 10), Fraction(11, 10), 50])
def test_the_definitions_of_log_are_true_of_log(x):
    for instance in (
        logarithms.log_of_product.instantiate_proof(3 * x, 3, x),
        logarithms.log_below_tangent.instantiate_proof(x),
        logarithms.log_of_power.instantiate_proof(x),
    ):
        statement = [*instance.hypotheses, *instance.conclusions]
        assert Solver().solve_formulas(statement, Status.SAT).status is Status.SAT


def compute_verdict(*evidence):
    claim = Claim(
        name="", statement="", verdict=Verdict.PROVED, evidence=evidence, code=(), tests=()
    )
    return ClaimVerifier().verify_claim(claim).verdict


def test_verdict_follows_from_evidence():
    small = finite_check("n < 5", negative_control={"n": 9})(lambda n=4: n < 5)
    literal_failure = counterexample(Verdict.MISPRINT, negative_control={"n": 0})(lambda n=1: n > 0)
    assert compute_verdict(square_is_at_least_base, small) is Verdict.PROVED
    assert compute_verdict(two_entries_are_positive) is Verdict.PROVED_GIVEN
    assert compute_verdict(entries_are_positive) is Verdict.ASSUMED
    assert compute_verdict(literal_failure, square_is_at_least_base) is Verdict.MISPRINT
    assert compute_verdict(literal_failure) is Verdict.FAILED  # No corrected statement is proved.
    assert compute_verdict(small) is Verdict.FAILED  # A finite check is no proof.


@pytest.mark.parametrize(
    "function",
    [
        lambda negative_control=False: False,
        lambda negative_control=False: True,
        lambda negative_control=False: None if negative_control else True,
        lambda negative_control=False: False if negative_control else sympy.Symbol("x") > 0,
        lambda negative_control=False: 1 / 0,
    ],
    ids=["false", "true control", "undecided control", "unevaluated", "crash"],
)
def test_computation_must_return_true_and_control_false(function):
    assert (
        compute_verdict(derivation(negative_control={"negative_control": True})(function))
        is Verdict.FAILED
    )


def test_failed_lemma_fails_theorem():
    @theorem
    def corollary(p):
        p.apply_lemma(theorem(derive_false_step), 1)
        p.derive_conclusions(make_term(1) > 0)
        p.add_negative_control(make_term(1) < 0)

    assert compute_verdict(corollary) is Verdict.FAILED


def test_circular_dependency_fails():
    @theorem
    def circular(p, n: Integer):
        p.apply_lemma(circular, n)
        p.derive_conclusions(entry(n) > 0)
        p.add_negative_control(entry(n) > 1)

    assert compute_verdict(circular) is Verdict.FAILED
