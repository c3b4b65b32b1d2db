"""Each claim of the paper, its expected verdict, and its evidence."""

from collections.abc import Iterable

from proofs.paths import (
    BOUNDS,
    INSTANCES,
    INVARIANTS,
    PHASES,
    SCHEDULES,
    TEST_BOUNDS,
    TEST_MUTATIONS,
    TEST_RUN_MODEL,
    TEST_UCB_M,
)
from proofs.prover.evidence import Evidence, Verdict
from proofs.prover.verification import Claim
from proofs.quantile_claims import QUANTILE_CLAIMS
from proofs.regret_claims import REGRET_CLAIMS
from proofs.structural_claims import STRUCTURAL_CLAIMS, WINDOW_EVIDENCE
from proofs.theorems import (
    instances,
    phases,
    sublinear,
    windows,
)

CLAIMS = (
    *STRUCTURAL_CLAIMS,
    Claim(
        name="Section 3, the limit",
        statement="If R_T is o(T), then R_T/T and the share of optimal pulls both tend to 1.",
        verdict=Verdict.MISPRINT,
        evidence=(sublinear.regret_ratio_tends_to_zero, sublinear.optimal_share_tends_to_one),
        note="R_T/T tends to 0. The share of optimal pulls, which is all that the paper uses, "
        "tends to 1 if the optimal arm is unique.",
        code=(f"{BOUNDS}::regret_bound",),
        tests=(TEST_BOUNDS,),
    ),
    Claim(
        name="Section 4.1, phases",
        statement="A phase has h0 = ⌈(K−1)/(M−1)⌉ sub-phases. Their budget is M(M+2), and then "
        "doubles.",
        verdict=Verdict.PROVED,
        evidence=(
            phases.h0_is_the_ceiling,
            phases.budget_doubles,
            phases.phase_start_has_closed_form,
        ),
        code=(
            f"{PHASES}::count_subphases",
            f"{PHASES}::double_budget",
            f"{INVARIANTS}::check_doubling",
        ),
        tests=(TEST_MUTATIONS, TEST_RUN_MODEL),
    ),
    Claim(
        name="Corollary 4.2",
        statement="Any h0 consecutive sub-phases have the optimal arm in memory at least once.",
        verdict=Verdict.SCHEDULE_DEPENDENT,
        evidence=(
            windows.sweep_misses_optimal_arm,
            *WINDOW_EVIDENCE,
            windows.cyclic_pointer_has_short_window,
            windows.cyclic_pointer_window_is_tight,
        ),
        note="It holds for `queue`, which stores K − M arms. It also holds for a cyclic pointer, "
        "which stores one, unless M − 1 divides K − 1: that needs h0 + 1 sub-phases. Our default, "
        "`sweep`, needs 2·h0 − 1. We could not read which schedule Algorithm 1 uses. Theorem 4.1 "
        "needs only Lemma A.1, and holds for `sweep`, `sweep-short` and `queue`.",
        code=(
            f"{SCHEDULES}::Sweep",
            f"{SCHEDULES}::Queue",
            f"{SCHEDULES}::compute_coverage_window",
        ),
        tests=(TEST_UCB_M,),
    ),
    Claim(
        name="Lemma A.2",
        statement="UCB-M runs at most ⌈log(2T/MK)⌉ phases.",
        verdict=Verdict.CONDITIONAL,
        evidence=(
            phases.short_horizon_exceeds_phase_bound,
            phases.phase_count_is_logarithmic,
            phases.lemma_a_2,
        ),
        note="It holds exactly when T > KM/2. The paper uses it only in Theorem 4.1, whose "
        "hypothesis T > K·M²(M+2) implies that.",
        code=(f"{PHASES}::count_subphases", f"{PHASES}::double_budget"),
        tests=(TEST_RUN_MODEL,),
    ),
    *REGRET_CLAIMS,
    *QUANTILE_CLAIMS,
    Claim(
        name="Linear instance",
        statement="B_L^K has means evenly spaced from μ* = 0.99 to 0.01.",
        verdict=Verdict.PROVED,
        evidence=(instances.linear_means_decrease,),
        code=(f"{INSTANCES}::instance_named",),
        tests=(TEST_RUN_MODEL,),
    ),
    Claim(
        name="Power instances",
        statement="In B_α^K, every arm but the first has a mean below μ* = 0.99.",
        verdict=Verdict.CONDITIONAL,
        evidence=(
            instances.second_mean_exceeds_optimum,
            instances.power_means_are_suboptimal,
            instances.paper_power_instances_are_valid,
        ),
        note="It holds for the K ≤ 100 of the paper's experiments. In general it holds exactly "
        "when K − 1 < 98^(1/α), which for α = 0.6 is up to K = 2084.",
        code=(f"{INSTANCES}::instance_named",),
        tests=(TEST_RUN_MODEL,),
    ),
    Claim(
        name="Instances I1 to I4",
        statement="Their means follow Beta(0.5, 2) or Beta(1, 1), scaled so that μ* is 1 or 0.6.",
        verdict=Verdict.PROVED,
        evidence=(instances.reservoirs_have_full_support,),
        code=(f"{INSTANCES}::RESERVOIRS",),
        tests=("tests/experiments/test_instances.py",),
    ),
)


def list_evidence(claims: Iterable[Claim] = CLAIMS) -> list[Evidence]:
    """Return the evidence of `claims`, with its transitive dependencies."""
    evidence: dict[Evidence, None] = {}
    pending = [item for claim in claims for item in claim.evidence]
    while pending:
        if (item := pending.pop()) not in evidence:
            evidence[item] = None
            pending += item.get_dependencies()
    return [*evidence]
