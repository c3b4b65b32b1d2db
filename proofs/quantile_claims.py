"""The claims of Section 5.1 and Appendix C, about QUCB-M."""

from proofs.paths import (
    BOUND_FORMULAS,
    INVARIANTS,
    QUCB_M,
    ROUNDS,
    TEST_MUTATIONS,
    TEST_RUN_MODEL,
    TEST_UCB_M,
)
from proofs.prover.evidence import Verdict
from proofs.prover.verification import Claim
from proofs.theorems import exponents, gamma, miss_constant, pool_miss, quantile_regret, rounds

QUANTILE_CLAIMS = (
    Claim(
        name="Section 5.1, rounds",
        statement="QUCB-M's round r has t_r = 2^r·B pulls, on n_r = ⌈t_r^α⌉ arms, with "
        "B = (M²(M+2))^(1/(1−α)).",
        verdict=Verdict.PROVED,
        evidence=(rounds.rounds_double, rounds.rounds_are_long_enough, rounds.ceilings_are_exact),
        note="We round B up and count rounds from 1. What is proved is that Theorem 4.1 then "
        "applies to every round whose pool exceeds the memory.",
        code=(
            f"{ROUNDS}::compute_round_base",
            f"{ROUNDS}::compute_round_length",
            f"{ROUNDS}::compute_pool_size",
        ),
        tests=(
            "tests/algorithms/test_rounds.py",
            TEST_MUTATIONS,
        ),
    ),
    Claim(
        name="Theorem 5.1",
        statement="QUCB-M's quantile regret is sublinear, with exponents 4.9 for (1/ρ)·log(1/ρ), "
        "and "
        "0.205 and 0.81 for T.",
        verdict=Verdict.PROVED_GIVEN,
        evidence=(
            quantile_regret.theorem_5_1,
            exponents.exponents_in_closed_form,
            exponents.exponents_are_as_printed,
            exponents.sublinear_below_a_third,
        ),
        note="The paper's bound is a display, so this form is ours, and the exponents are those "
        "of its introduction. β and F are as in Lemmas C.2 and C.3. The bound says nothing at "
        "α = 0.347, which the paper's experiments choose for its empirical results.",
        code=(f"{QUCB_M}::QUCBM", f"{INVARIANTS}::check_pool"),
        tests=(TEST_UCB_M,),
    ),
    Claim(
        name="Section 5.1, the best α",
        statement="α = 1/(3 + 2·log e/(1 + γ)) ≈ 0.205 minimises that bound in T; QRM2 uses 0.347.",
        verdict=Verdict.PROVED,
        evidence=(
            exponents.minimisers_in_closed_form,
            exponents.best_alpha_is_the_minimiser,
            exponents.qrm2_alpha_is_its_minimiser,
            exponents.alphas_are_as_printed,
            exponents.default_alpha_is_the_best,
            miss_constant.miss_regret_is_constant,
        ),
        note="α* is best for this bound, which is loose in T: the term that falls as α grows can "
        "be replaced by a constant. A smaller α then gives a smaller exponent of T, and a larger "
        "one of 1/ρ. QRM2's bound is rebuilt here by the same argument, not quoted.",
        code=(f"{QUCB_M}::DEFAULT_ALPHA",),
        tests=("tests/proofs/test_claims.py",),
    ),
    Claim(
        name="Appendix C, γ",
        statement="γ, the maximum of log log x / log x, lies between 0.53 and 0.531.",
        verdict=Verdict.PROVED,
        evidence=(
            gamma.gamma_in_closed_form,
            gamma.gamma_is_the_maximum,
            gamma.gamma_is_as_printed,
        ),
        code=(f"{QUCB_M}::DEFAULT_ALPHA",),
        tests=("tests/proofs/test_claims.py",),
    ),
    Claim(
        name="Lemma C.1",
        statement="From a round r* on, n_r ≥ ⌈α·log e·ln t_r / ((1+γ)ρ)⌉.",
        verdict=Verdict.PROVED,
        evidence=(pool_miss.lemma_c_1,),
        note="This is for 0 < ρ < 1. The proof of Lemma C.2 defines r* without the term log B; we "
        "use this lemma's r* throughout.",
        code=(f"{ROUNDS}::compute_pool_size",),
        tests=(TEST_RUN_MODEL,),
    ),
    Claim(
        name="Lemma C.2",
        statement="Rounds with no arm of the top ρ cost O(((1/ρ)·log(1/ρ))^(1/α) + T^(1−αc)), "
        "where "
        "c = log e/(1 + γ).",
        verdict=Verdict.PROVED_GIVEN,
        evidence=(
            pool_miss.lemma_c_2,
            rounds.last_round_is_short,
            quantile_regret.quantile_regret_decomposes,
        ),
        code=(f"{ROUNDS}::compute_pool_size", f"{ROUNDS}::compute_round_length"),
        tests=(TEST_RUN_MODEL,),
    ),
    Claim(
        name="Lemma C.3",
        statement="Rounds that have an arm of the top ρ cost O(M·T^α + …).",
        verdict=Verdict.PROVED_GIVEN,
        evidence=(quantile_regret.round_regret_is_bounded, quantile_regret.lemma_c_3),
        note="We could read only the first term, so this form is ours.",
        code=(f"{QUCB_M}::RoundBasedPolicy", f"{BOUND_FORMULAS}::compute_paper_bound"),
        tests=(TEST_MUTATIONS,),
    ),
)
