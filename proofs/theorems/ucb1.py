"""Lemma 4.6, second half: from 12·√(KT·log T) + 6K to 18·√(KT·log T)."""

from math import log2, sqrt

from proofs.prover.evidence import Verdict, counterexample
from proofs.prover.statements import theorem
from proofs.prover.tactics import Proof
from proofs.prover.terms import Real, log
from proofs.theorems.logarithms import log_increases
from proofs.theorems.run_model import get_regret_scale, get_ucb1_bound
from ucbm import UCBM


@counterexample(Verdict.CONDITIONAL, negative_control={"horizon": 2})
def single_pull_exceeds_bound(horizon: int = 1) -> bool:
    """K = 2 and T = 1 meet T ≥ K/2, and the bound is 0. But UCB1 may pull the worse arm first."""
    means = (0.0, 1.0)
    policy = UCBM(arms=len(means), memory=len(means), horizon=horizon)
    regret = 0.0
    for _ in range(horizon):
        mean = means[policy.select()]
        policy.update(mean)
        regret += max(means) - mean
    return horizon >= len(means) / 2 and regret > 18 * sqrt(horizon * len(means) * log2(horizon))


@theorem
def constant_term_is_absorbed(p: Proof, arms: Real, pulls: Real) -> None:
    """12·√(KT·log T) + 6K ≤ 18·√(KT·log T) exactly when T·log T ≥ K."""
    p.state_hypotheses(arms >= 1, pulls >= 1)
    absorbed = get_ucb1_bound(arms, pulls) <= 18 * get_regret_scale(arms, pulls)
    p.apply_lemma(log_increases, 1, pulls)
    p.derive_conclusions(absorbed == (pulls * log(pulls) >= arms))
    p.add_negative_control(absorbed == (pulls >= arms / 2), arms=6, pulls=3)


@theorem
def bound_holds_from_two_pulls(p: Proof, regret: Real, arms: Real, pulls: Real) -> None:
    """The second half follows from the first for all T ≥ 2, whatever K is. Where the 6K is not
    absorbed, T < K, and the bound is above T."""
    p.state_hypotheses(
        arms >= 1, pulls >= 2, regret <= pulls, regret <= get_ucb1_bound(arms, pulls)
    )
    log_facts = p.apply_lemma(log_increases, 2, pulls)
    p.apply_lemma(constant_term_is_absorbed, arms, pulls)
    with p.assume_case(pulls * log(pulls) < arms):
        p.derive_facts(pulls <= get_regret_scale(arms, pulls), by=[log_facts])
    p.derive_conclusions(regret <= 18 * get_regret_scale(arms, pulls))
    p.add_negative_control(regret <= get_regret_scale(arms, pulls), arms=2, pulls=64)
