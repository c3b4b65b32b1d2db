"""The claims about the regret of UCB-M: the paper's, and then ours."""

from proofs.paths import (
    ALLOCATORS,
    BOUND_FORMULAS,
    BOUNDS,
    INVARIANTS,
    PHASES,
    TEST_BOUND_STEPS,
    TEST_BOUNDS,
    TEST_MUTATIONS,
    TEST_RUN_MODEL,
    UCB_M,
)
from proofs.prover.evidence import Verdict
from proofs.prover.verification import Claim
from proofs.theorems import (
    explicit_regret,
    phase_regret,
    phases,
    regret,
    run_model,
    simple_regret,
    sublinear,
    ucb1,
    ucb1_regret,
)

REGRET_CLAIMS = (
    Claim(
        name="Theorem 3.1",
        statement="UCB1's most played arm has a small expected simple regret once T ≥ K(K+2).",
        verdict=Verdict.ASSUMED,
        evidence=(run_model.cited_simple_regret_bound,),
        note="The bound is a display, so we take its form from Corollary 4.3. It is assumed for "
        "UCB1 with η = 1 only: no theorem here covers η = 0.2, MOSS or Thompson.",
        code=(
            f"{ALLOCATORS}::UCB1",
            f"{ALLOCATORS}::get_most_played_arm",
            f"{PHASES}::compute_initial_budget",
        ),
        tests=(TEST_RUN_MODEL,),
    ),
    Claim(
        name="Theorem 4.1",
        statement="For K > M ≥ 2 and T > K·M²(M+2), UCB-M's regret is O(KM + "
        "(K^1.5/M)·√(T·log(T/KM))).",
        verdict=Verdict.PROVED_GIVEN,
        evidence=(
            regret.theorem_4_1,
            regret.bound_has_the_papers_order,
            regret.minimum_horizon_is_the_hypothesis,
            regret.reference_evaluates_paper_bound,
            sublinear.bound_stays_informative,
            sublinear.informative_horizons_are_exact,
        ),
        code=(f"{BOUNDS}::regret_bound", f"{BOUNDS}::informative_horizon", f"{UCB_M}::UCBM"),
        tests=(TEST_BOUNDS, TEST_MUTATIONS),
    ),
    Claim(
        name="Corollary 4.3",
        statement="Each sub-phase of phase w has an expected simple regret of at most "
        "C·√(M·log b_w / b_w).",
        verdict=Verdict.PROVED_GIVEN,
        evidence=(phase_regret.corollary_4_3,),
        code=(f"{PHASES}::compute_initial_budget", f"{ALLOCATORS}::SubPhaseStatistics"),
        tests=(TEST_MUTATIONS,),
    ),
    Claim(
        name="Lemma 4.4",
        statement="From phase 2 on, the best mean in memory is close to μ* in expectation.",
        verdict=Verdict.PROVED_GIVEN,
        evidence=(run_model.gap_on_every_path, phase_regret.lemma_4_4),
        note="The paper's bound is a display, so this form is ours.",
        code=(f"{INVARIANTS}::check_forwarding", f"{INVARIANTS}::check_coverage"),
        tests=(TEST_RUN_MODEL,),
    ),
    Claim(
        name="Lemma 4.5",
        statement="The memories' regret against μ* is O(KM + (K^1.5/M)·√(T·log(T/MK))).",
        verdict=Verdict.PROVED_GIVEN,
        evidence=(regret.last_budget_is_bounded, regret.lemma_4_5),
        code=(f"{BOUND_FORMULAS}::compute_paper_bound",),
        tests=(TEST_BOUNDS,),
    ),
    Claim(
        name="Lemma 4.6, first half",
        statement="UCB1's regret is at most 12·√(TK·log T) + 6K.",
        verdict=Verdict.ASSUMED,
        evidence=(run_model.cited_ucb1_regret_bound,),
        code=(f"{ALLOCATORS}::UCB1", f"{INVARIANTS}::check_allocation"),
        tests=(TEST_RUN_MODEL,),
    ),
    Claim(
        name="Lemma 4.6, second half",
        statement="If T ≥ K/2, UCB1's regret is at most 18·√(TK·log T).",
        verdict=Verdict.CONDITIONAL,
        evidence=(
            ucb1.single_pull_exceeds_bound,
            ucb1.constant_term_is_absorbed,
            ucb1.bound_holds_from_two_pulls,
            phases.budget_doubles,
        ),
        note="Given the first half, it holds for all T ≥ 2 and all K. The paper uses it only "
        "with T = b_w ≥ 8. At T = 1 the bound is 0.",
        code=(f"{ALLOCATORS}::UCB1",),
        tests=(TEST_RUN_MODEL,),
    ),
    Claim(
        name="Lemma 4.7",
        statement="The pulls' regret against the best arms in memory is O(KM + √(TK·log(T/MK))).",
        verdict=Verdict.PROVED_GIVEN,
        evidence=(regret.lemma_4_7,),
        code=(f"{BOUND_FORMULAS}::compute_paper_bound",),
        tests=(TEST_BOUNDS,),
    ),
    Claim(
        name="Our simple regret bound",
        statement="After b ≥ M(M+2) pulls of UCB1, the most played arm's expected gap is at most "
        "an explicit ε(b), of order √(M·log M / b).",
        verdict=Verdict.PROVED_GIVEN,
        evidence=(simple_regret.simple_regret_is_bounded,),
        note="This is not in the paper. It replaces Theorem 3.1, whose constant is unknown.",
        code=(f"{BOUND_FORMULAS}::compute_simple_regret_bound",),
        tests=(TEST_BOUND_STEPS, TEST_MUTATIONS),
    ),
    Claim(
        name="Our UCB1 regret bound",
        statement="The first n ≤ b pulls of UCB1 have an expected regret of at most "
        "√((M − 1)·n·(2·ln b + √(π·ln b) + ½)) + M − ¾.",
        verdict=Verdict.PROVED_GIVEN,
        evidence=(ucb1_regret.ucb1_regret_is_bounded,),
        note="This is not in the paper. It replaces Lemma 4.6.",
        code=(f"{BOUND_FORMULAS}::compute_ucb1_regret_bound",),
        tests=(TEST_BOUND_STEPS, TEST_MUTATIONS),
    ),
    Claim(
        name="Our regret bound",
        statement="For K > M ≥ 2, every T and each built-in schedule, UCB-M's expected regret is "
        "at most `regret_bound(K, M, T)`, which has no unknown constant.",
        verdict=Verdict.PROVED_GIVEN,
        evidence=(
            explicit_regret.regret_is_at_most_explicit_bound,
            explicit_regret.reference_sums_the_phases,
        ),
        note="This is not in the paper. It is the paper's argument, with the two bounds above.",
        code=(f"{BOUNDS}::regret_bound", f"{BOUND_FORMULAS}::compute_phase_bound"),
        tests=(TEST_BOUNDS, TEST_BOUND_STEPS, TEST_MUTATIONS),
    ),
)
