"""The mathematics of the paper. Read these modules in order:

logarithms        lemmas on log and 2^x
phases            h0, doubling and the number of phases            Section 4.1, Lemma A.2
windows           the schedules that meet Corollary 4.2            Corollary 4.2
run_model         a run's quantities, and the assumptions          Theorem 3.1, Equation 6
ucb1              UCB1's bound, simplified                         Lemma 4.6
phase_regret      the regret of one phase                          Corollary 4.3, Lemma 4.4
regret            the sum over the phases                          Lemmas 4.5 and 4.7, Theorem 4.1
sublinear         the horizon from which that bound is below T     Section 3
gamma             γ                                                Lemma C.1
rounds            QUCB-M's rounds                                  Section 5.1
pool_miss         rounds whose pool has no arm of the top ρ        Lemmas C.1 and C.2
miss_constant     a constant bound on their regret
quantile_regret   QUCB-M's regret                                  Lemma C.3, Theorem 5.1
exponents         its exponents, and the best α                    Sections 1 and 5
instances         the experiments' instances                       Sections 4.2 and 5.2

These modules derive a regret bound with no unknown constant, which is not in the paper:

subphase_model    the random variables of one sub-phase
deviations        Hoeffding's maximal inequality, and its moments
most_played_arm   the most played arm's gap, on every path
simple_regret     that gap, in expectation                         replaces Theorem 3.1
index_failures    the two causes of a suboptimal pull
ucb1_regret       a sub-phase's regret against its best arm        replaces Lemma 4.6
subphase_cost     a sub-phase's regret against μ*
explicit_regret   the sum over a run
"""
