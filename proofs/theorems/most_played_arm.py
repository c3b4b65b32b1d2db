"""On every path, the most played arm's gap is at most a sum of maximum deviations.

At its last pull, the most played arm has n ≥ n0 = ⌊b/M⌋ − 1 samples, and the best arm has s ≤ n + 1
samples and no higher index. If s < n0/4, the best arm's exploration bonus is the larger by w/(2√s).
"""

from proofs.prover.statements import definition, theorem
from proofs.prover.sums import bound_sum_below, bound_summand
from proofs.prover.tactics import Proof
from proofs.prover.terms import (
    Integer,
    Real,
    Sequence,
    Sum,
    Term,
    ceil,
    is_ascending,
    ln,
    make_implication,
    select_if,
    sqrt,
)
from proofs.structural_claims import ALLOCATION_EVIDENCE
from proofs.theorems.deviations import (
    get_deviation,
    get_score,
    get_square_excess,
    score_bounds_deviation,
)
from proofs.theorems.logarithms import log_increases
from proofs.theorems.phases import M
from proofs.theorems.subphase_model import (
    BUDGET,
    EXAMPLE_SUBPHASE,
    IS_SUBPHASE,
    SLOT_COUNT,
    count,
    count_increases,
    count_sum,
    counts_sum_to_clock,
    get_gap,
    get_width,
    is_slot,
    pull_maximises_index,
    pulled_slot,
    two_counts_are_at_most_clock,
    width_increases,
)

MOST_PLAYED_SLOT = Sequence("most played slot", "integer", is_random=True)(0)
MINIMUM_COUNT = BUDGET // M - 1
SPLIT_COUNT = ceil(MINIMUM_COUNT / 4)

early_excess_sum = Sum(
    "square excesses of the best slot's scores below s samples, each over √s",
    is_random=True,
    summand=lambda s: get_square_excess(get_score(0, s), MINIMUM_COUNT) / sqrt(s),
    first=1,
)

CHALLENGER_SCORE = select_if(MOST_PLAYED_SLOT == 0, 0, get_score(MOST_PLAYED_SLOT, MINIMUM_COUNT))
LATE_SCORE = 2 * get_score(0, MINIMUM_COUNT / 4)
EARLY_SCORE = sqrt(MINIMUM_COUNT) / get_width(MINIMUM_COUNT) * early_excess_sum(SPLIT_COUNT)
TIE_TERM = get_width(BUDGET) / (2 * MINIMUM_COUNT)
SCORE_SUM = CHALLENGER_SCORE + LATE_SCORE + EARLY_SCORE + TIE_TERM
IS_GAP_BOUNDED = sqrt(MINIMUM_COUNT) * get_gap(MOST_PLAYED_SLOT) <= SCORE_SUM


@definition(*ALLOCATION_EVIDENCE)
def recommendation_is_most_played(p: Proof, i: Integer) -> None:
    """After b pulls, no slot has a higher count than the recommended slot."""
    p.state_hypotheses(IS_SUBPHASE, is_slot(i))
    p.derive_conclusions(
        is_slot(MOST_PLAYED_SLOT), count(i, BUDGET) <= count(MOST_PLAYED_SLOT, BUDGET)
    )


@theorem
def minimum_count_is_positive(p: Proof) -> None:
    """b ≥ M(M+2) gives 3 ≤ n0 < b, and so 0 < w_n0."""
    p.state_hypotheses(IS_SUBPHASE)
    order = p.derive_facts(MINIMUM_COUNT >= 3, MINIMUM_COUNT < BUDGET)
    p.apply_lemma(width_increases, MINIMUM_COUNT, BUDGET, by=[order])
    p.derive_conclusions(MINIMUM_COUNT >= 3, sqrt(MINIMUM_COUNT) > 0, SPLIT_COUNT >= 1, by=[order])
    p.derive_conclusions(get_width(MINIMUM_COUNT) > 0, get_width(BUDGET) > 0)
    p.add_negative_control(MINIMUM_COUNT >= 4, M=2, m=2, b=8)


@theorem
def most_played_count_is_large(p: Proof) -> None:
    """The most played of m ≤ M slots has at least n0 + 1 = ⌊b/M⌋ pulls."""
    p.state_hypotheses(IS_SUBPHASE)
    maximum = count(MOST_PLAYED_SLOT, BUDGET)
    with p.apply_induction(lambda i: count_sum(BUDGET, i) <= i * maximum, 0, SLOT_COUNT) as i:
        p.apply_lemma(recommendation_is_most_played, i)
    p.apply_lemma(counts_sum_to_clock, BUDGET)
    share = p.derive_facts(M * maximum >= BUDGET)
    p.derive_conclusions(maximum >= MINIMUM_COUNT + 1, by=[share])
    p.add_negative_control(maximum > MINIMUM_COUNT + 1, **EXAMPLE_SUBPHASE)


@theorem
def one_sample_changes_bonus_little(
    p: Proof, width: Real, maximum_width: Real, n0: Real, n: Real, s: Real
) -> None:
    """For n ≥ n0 and s ≤ n + 1, w/√n − w/√s ≤ w_b/(2·n0^1.5)."""
    p.state_hypotheses(is_ascending(0, width, maximum_width), is_ascending(1, n0, n))
    p.state_hypotheses(is_ascending(1, s, n + 1))
    difference = p.derive_facts(2 * n * sqrt(n) * (1 / sqrt(n) - 1 / sqrt(s)) <= 1)
    order = p.derive_facts(is_ascending(1, sqrt(n0), sqrt(n)), by=[])
    power = p.derive_facts(n0 * sqrt(n0) <= n * sqrt(n), by=[order])
    factor = sqrt(n0) * (1 / sqrt(n) - 1 / sqrt(s))
    unit = p.derive_facts(2 * n0 * factor <= 1, by=[difference, order, power])
    p.derive_conclusions(width * factor <= maximum_width / (2 * n0), by=[unit])
    p.add_negative_control(width * factor <= 0, n0=4, n=4, s=5)


@theorem
def early_deviation_is_bounded(p: Proof, s: Integer, n: Integer, width: Real) -> None:
    """If s < n0/4, the best slot's deviation less its extra bonus is at most a square excess."""
    n0, low_width = MINIMUM_COUNT, get_width(MINIMUM_COUNT)
    p.state_hypotheses(IS_SUBPHASE, s >= 1, 4 * s < n0, n >= n0, width >= low_width)
    score, excess = get_score(0, s), get_square_excess(get_score(0, s), n0)
    net_deviation = get_deviation(0, s) + width / sqrt(n) - width / sqrt(s)
    positive = p.apply_lemma(minimum_count_is_positive)
    logarithm = p.apply_lemma(log_increases, 1, n0, by=[positive])
    square = p.derive_facts(low_width**2 == 2 * ln(n0), by=[logarithm])
    tangent = p.derive_facts(score - low_width / 2 <= excess / low_width, by=[positive, square])
    roots = p.derive_facts(sqrt(s) > 0, 2 * sqrt(s) <= sqrt(n), by=[])
    bonus = p.derive_facts(width * sqrt(s) / sqrt(n) <= width / 2, by=[positive, roots])
    deviation = p.apply_lemma(score_bounds_deviation, 0, s, s, by=[])
    scaled = p.derive_facts(
        sqrt(s) * net_deviation <= excess / low_width, by=[tangent, roots, bonus, deviation]
    )
    p.derive_conclusions(net_deviation <= excess / sqrt(s) / low_width, by=[scaled, roots])
    p.add_negative_control(net_deviation <= 0, s=4, n=25, width=3, **EXAMPLE_SUBPHASE)


@theorem
def early_sum_bounds_summand(p: Proof, s: Integer) -> None:
    """The sum of the square excesses is not negative, and bounds each one with s < n0/4."""
    p.state_hypotheses(IS_SUBPHASE, s >= 1)
    total = early_excess_sum(SPLIT_COUNT)
    p.apply_lemma(minimum_count_is_positive)
    bound_sum_below(p, early_excess_sum, SPLIT_COUNT)
    with p.assume_case(4 * s < MINIMUM_COUNT):
        bound_summand(p, early_excess_sum, s, stop=SPLIT_COUNT)
    is_bounded = make_implication(4 * s < MINIMUM_COUNT, early_excess_sum.summand(s) <= total)
    p.derive_conclusions(total >= 0, is_bounded)
    p.add_negative_control(total <= early_excess_sum.summand(s), s=2, **EXAMPLE_SUBPHASE)


@theorem
def best_slot_deviation_is_bounded(p: Proof, s: Integer, n: Integer, width: Real) -> None:
    """For any s ≤ n + 1, the best slot's deviation less its extra bonus is at most the late score,
    the early score and the tie term, over √n0."""
    n0, root = MINIMUM_COUNT, sqrt(MINIMUM_COUNT)
    p.state_hypotheses(IS_SUBPHASE, is_ascending(1, s, n + 1), n >= n0)
    p.state_hypotheses(is_ascending(get_width(n0), width, get_width(BUDGET)))
    scaled = root * (get_deviation(0, s) + width / sqrt(n) - width / sqrt(s))
    positive = p.apply_lemma(minimum_count_is_positive)
    total = p.apply_lemma(early_sum_bounds_summand, s, by=[])
    signs = p.derive_facts(EARLY_SCORE >= 0, TIE_TERM >= 0, by=[positive, total])
    is_bounded = scaled <= LATE_SCORE + EARLY_SCORE + TIE_TERM
    with p.assume_case(4 * s < n0):
        early = p.apply_lemma(early_deviation_is_bounded, s, n, width, by=[])
        term = early_excess_sum.summand(s)
        single = p.derive_facts(scaled <= root / get_width(n0) * term, by=[early, positive])
        weight = root / get_width(n0)
        order = p.derive_facts(
            weight >= 0, term <= early_excess_sum(SPLIT_COUNT), by=[total, positive]
        )
        order = p.derive_facts(weight * term <= EARLY_SCORE, by=[order])
        p.derive_facts(is_bounded, by=[single, order, signs])
    with p.assume_case(4 * s >= n0):
        half = p.derive_facts(root == 2 * sqrt(n0 / 4), by=[positive])
        late = p.apply_lemma(score_bounds_deviation, 0, n0 / 4, s, by=[positive])
        doubled = p.derive_facts(root * get_deviation(0, s) <= LATE_SCORE, by=[half, late])
        arguments = (width, get_width(BUDGET), n0, n, s)
        tie = p.apply_lemma(one_sample_changes_bonus_little, *arguments, by=[positive])
        p.derive_facts(is_bounded, by=[doubled, tie, signs])
    p.derive_conclusions(is_bounded, by=p.facts[-2:])
    p.add_negative_control(scaled <= 0, s=9, n=25, width=get_width(30), **EXAMPLE_SUBPHASE)


@theorem
def last_pull_bounds_gap(p: Proof, t: Integer, n: Integer, s: Integer) -> None:
    """The index comparison at the last pull of a suboptimal most played slot bounds its gap."""
    slot, n0 = MOST_PLAYED_SLOT, MINIMUM_COUNT
    p.state_hypotheses(IS_SUBPHASE, is_ascending(0, t, BUDGET - 1), pulled_slot(t) == slot)
    p.state_hypotheses(slot != 0, count(slot, t) == n, count(0, t) == s)
    p.state_hypotheses(count(slot, BUDGET) == n + 1)
    positive = p.apply_lemma(minimum_count_is_positive)
    p.apply_lemma(most_played_count_is_large)
    p.apply_lemma(recommendation_is_most_played, 0)
    p.apply_lemma(count_increases, 0, t, BUDGET)
    p.apply_lemma(two_counts_are_at_most_clock, slot, t)
    counts = p.derive_facts(is_slot(slot), is_ascending(3, n0, n, t), s <= n + 1)
    indices = p.apply_lemma(pull_maximises_index, t, slot, n, s, by=[counts])
    widths = [p.apply_lemma(width_increases, *pair, by=[counts]) for pair in ((n0, t), (t, BUDGET))]
    width = get_width(t)
    best = p.apply_lemma(best_slot_deviation_is_bounded, s, n, width, by=[counts, indices, *widths])
    challenger = p.apply_lemma(score_bounds_deviation, slot, n0, n, by=[counts])
    deviations = get_deviation(slot, n) + get_deviation(0, s) + width / sqrt(n) - width / sqrt(s)
    gap = p.derive_facts(get_gap(slot) <= deviations, by=[indices])
    scaled = p.derive_facts(sqrt(n0) * get_gap(slot) <= sqrt(n0) * deviations, by=[gap, positive])
    p.derive_conclusions(IS_GAP_BOUNDED, by=[scaled, best, challenger])
    p.add_negative_control(get_gap(slot) <= 0, t=59, n=25, s=16, **EXAMPLE_SUBPHASE)


@theorem
def gap_is_at_most_score_sum(p: Proof) -> None:
    """On every path, √n0 times the most played slot's gap is at most the sum of the scores."""
    p.state_hypotheses(IS_SUBPHASE)
    slot = MOST_PLAYED_SLOT
    final_count = count(slot, BUDGET)

    def has_later_pull_or_bound(t: Term) -> Term:
        return (count(slot, t) < final_count) | (slot == 0) | IS_GAP_BOUNDED

    positive = p.apply_lemma(minimum_count_is_positive)
    p.apply_lemma(most_played_count_is_large)
    with p.apply_induction(has_later_pull_or_bound, 0, BUDGET) as t:
        is_last_pull = (pulled_slot(t) == slot) & (count(slot, t) + 1 == final_count)
        with p.assume_case(is_last_pull & (slot != 0)):
            p.apply_lemma(last_pull_bounds_gap, t, count(slot, t), count(0, t))
    suboptimal_case = p.facts[-1]
    total = p.apply_lemma(early_sum_bounds_summand, 1, by=[])
    signs = p.derive_facts(EARLY_SCORE >= 0, TIE_TERM >= 0, by=[positive, total])
    p.derive_conclusions(IS_GAP_BOUNDED, by=[suboptimal_case, signs])
    p.add_negative_control(get_gap(slot) <= 0, **EXAMPLE_SUBPHASE)
