"""The rules for expectations accept valid steps, and reject each way of misusing them."""

from fractions import Fraction
from math import log as natural_log
from math import pi
from math import sqrt as square_root

import pytest

from proofs.prover.evaluation import evaluate_symbolically
from proofs.prover.evidence import VerificationError
from proofs.prover.intervals import compute_enclosure
from proofs.prover.probability import get_probability, take_mean
from proofs.prover.statements import definition, theorem
from proofs.prover.sums import bound_expected_sum
from proofs.prover.terms import Integer, Real, Sequence, Sum, exp, is_ascending, make_term

sample = Sequence("sample", is_random=True)
random_index = Sequence("random index", "integer", is_random=True)(0)
sample_sum = Sum("sum of samples", is_random=True, summand=sample)


@definition()
def sample_is_centred(p, i: Integer):
    p.derive_conclusions(take_mean(sample(i)) == 0, is_ascending(-1, sample(i), 1))


@definition()
def sample_has_exponential_tail(p, x: Real):
    p.derive_conclusions(get_probability(sample(0) > x) <= exp(-2 * x))


def make_integration(rate, integral):
    def integrate_sample(p):
        with p.integrate_tail(sample(0), lambda x: exp(-rate * x), make_term(integral)) as x:
            p.apply_lemma(sample_has_exponential_tail, x)
        p.derive_conclusions(take_mean(sample(0)) <= integral)
        p.add_negative_control(take_mean(sample(0)) <= 0)

    return integrate_sample


def sum_centred_samples(p, n: Integer):
    p.state_hypotheses(n >= 0)
    with bound_expected_sum(p, sample_sum, n, bound=lambda _: make_term(0)) as i:
        p.apply_lemma(sample_is_centred, i)
    p.derive_conclusions(take_mean(3 * sample_sum(n) + n) <= n)
    p.add_negative_control(sample_sum(n) <= 0, n=2)


def factor_product(p):
    p.apply_lemma(sample_is_centred, 0)
    p.derive_conclusions(take_mean(sample(0) * sample(0)) == 0)


def apply_lemma_at_random_index(p):
    p.apply_lemma(sample_is_centred, random_index)


def take_expectation_in_random_case(p):
    with p.assume_case(sample(0) >= 1):
        p.take_expectation(p.derive_facts(sample(0) >= 1))


def take_expectation_under_random_hypothesis(p):
    p.state_hypotheses(sample(0) >= 1)
    p.take_expectation(p.derive_facts(sample(0) >= 1))


def take_expectation_of_unestablished_fact(p):
    p.take_expectation(sample(0) >= 1)


def take_expectation_of_disjunction(p):
    p.take_expectation(p.derive_facts((sample(0) <= -1) | (sample(0) >= -1)))
    p.derive_conclusions(take_mean(sample(0)) <= -1)


def stop_induction_at_random_index(p):
    with p.apply_induction(lambda i: take_mean(sample_sum(i)) <= 0, 0, random_index):
        pass


def integrate_with_negative_rate(p, rate: Real):
    with p.integrate_tail(sample(0), lambda x: exp(-rate * x), 1 / rate):
        pass
    p.derive_conclusions(rate == rate)


@pytest.mark.parametrize("write_proof", [sum_centred_samples, make_integration(2, Fraction(1, 2))])
def test_valid_proof_is_accepted(write_proof):
    statement = theorem(write_proof)
    statement.check()
    assert statement.build_proof().conclusions[0].is_random is False


@pytest.mark.parametrize(
    ("write_proof", "message"),
    [
        (factor_product, "does not follow"),
        (apply_lemma_at_random_index, "random value is substituted"),
        (stop_induction_at_random_index, "random value is substituted"),
        (take_expectation_in_random_case, "random condition"),
        (take_expectation_under_random_hypothesis, "random condition"),
        (take_expectation_of_unestablished_fact, "not established"),
        (take_expectation_of_disjunction, "does not follow"),
        (make_integration(2, Fraction(1, 3)), "integral of the tail is not 1/3"),
        (make_integration(3, Fraction(1, 3)), "does not follow"),
        (integrate_with_negative_rate, "does not follow"),
    ],
)
def test_invalid_proof_is_rejected(write_proof, message):
    with pytest.raises(VerificationError, match=message):
        theorem(write_proof).check()


def test_sum_of_random_summands_must_be_declared_random():
    with pytest.raises(TypeError, match="random summand"):
        Sum("undeclared", summand=sample).get_recurrence(make_term(0))


def compute_inner_formula(x):
    return square_root(pi * natural_log(x))


def compute_outer_formula(x):
    return min(x, 2.0 * compute_inner_formula(x)) + max(x, 9)


@pytest.mark.parametrize("x", [2, 50])
def test_symbolic_evaluation_agrees_with_python(x):
    low, _ = compute_enclosure(evaluate_symbolically(compute_outer_formula, make_term(x)))
    assert float(low) == pytest.approx(compute_outer_formula(x), rel=1e-14)
