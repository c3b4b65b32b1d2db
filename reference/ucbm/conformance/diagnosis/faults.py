"""The catalogue of faults: each is the reference with one or two rules replaced."""

from itertools import count
from math import ceil, floor, inf, log, sqrt
from typing import NamedTuple

from ucbm.algorithms.phases import compute_initial_budget
from ucbm.conformance.cases.round_plans import compute_exact_round, compute_real_base
from ucbm.conformance.diagnosis.fault_rules import (
    compute_unclamped_moss_bonus,
    count_earlier_pool_arms,
    get_arm_around_incumbent,
    is_round_start,
    iterate_arms_around_incumbent,
    list_clock_forms,
    list_sweep_forms,
    make_budget_rule,
    make_moss_bonus,
    make_retention,
    make_rounds,
    make_wrapping_counts,
    take_fixed_block,
)
from ucbm.conformance.diagnosis.freedoms import (
    ALL,
    INDEXED,
    MOSS_ONLY,
    THOMPSON_ONLY,
    UCB1_ONLY,
    Allocators,
    get_ascending_arm,
    make_list_schedule,
)
from ucbm.conformance.diagnosis.results import ComponentName
from ucbm.conformance.diagnosis.rules import (
    Rules,
    Slot,
    compute_moss_bonus,
    compute_next_budget,
    record_reward,
)
from ucbm.conformance.monitoring.wrong_posteriors import WRONG_POSTERIORS


class Fault(NamedTuple):
    """A known mistake, and the allocators it affects. `cause` completes the sentence "It …"."""

    name: str
    allocators: Allocators
    cause: str
    fix: str
    forms: tuple[Rules, ...]
    """The behaviours that the mistake can have, the most common first."""

    @property
    def rules(self) -> Rules:
        return self.forms[0]


def _define(name: str, allocators: Allocators, cause: str, fix: str, *forms: Rules) -> Fault:
    return Fault(name, allocators, cause, fix, forms)


def _define_posterior(name: str, cause: str) -> Fault:
    return _define(name, THOMPSON_ONLY, cause, BETA, Rules(posterior=WRONG_POSTERIORS[name]))


UCB1 = "UCB1's index is s/u + η·√(2·ln t / u)."
MOSS = "MOSS's index is s/u + √(max(0, ln(b / (m·u))) / u)."
MEAN = "The mean is s/u, in floating point."
CLOCK = "t is the number of pulls already made in this sub-phase."
OPEN = "Pull each slot once before comparing indices, and count those pulls like any other."
RESET = "Start every sub-phase with all counts and sums at zero, the incumbent's too."
BETA = "Before every pull, sample Beta(1 + s, 1 + u − s) for each slot, and pull the highest."
H0 = "A phase has ⌈(K−1)/(M−1)⌉ sub-phases."
COVER = "Each phase must bring in every arm other than the incumbent that it began with."
BUDGET = "Each sub-phase of phase w makes 2^(w−1)·M(M+2) pulls."
FORWARD = "Carry the most played arm of each sub-phase into the next."
ROUND = "Round r lasts t_r = 2^r·B pulls, with B = (M²(M+2))^(1/(1−α))."
POOL = "Round r runs a fresh UCB-M on arms 0 to ⌈t_r^α⌉ − 1."
WIDE = "Use 64-bit integers."

STATE_LEAK_FAULT = _define(
    "shared-between-policies",
    ALL,
    "keeps statistics from one policy object to the next, so a case passes only when run alone",
    "Initialize all state at each `start`: look for a static, a global or a default argument.",
    make_retention(lambda c: None if c.subphase.start else c.shared_slots.get(c.arm)),
)

# In the rules below, `c` is the rule's context, `sub` a SubPhaseContext, and `u` a pull count.
# fmt: off
INDEX_FAULTS = [
    _define("counts-swapped", UCB1_ONLY, "swaps the two counts, as √(2·ln u / t)", UCB1,
            Rules(ucb1_bonus=lambda c, u: c.eta * sqrt(2 * log(u) / c.clock))),
    _define("two-dropped", UCB1_ONLY, "drops the 2 under the root", UCB1,
            Rules(ucb1_bonus=lambda c, u: c.eta * sqrt(log(c.clock) / u))),
    _define("two-twice", UCB1_ONLY, "doubles what is under the root, as √(4·ln t / u)", UCB1,
            Rules(ucb1_bonus=lambda c, u: c.eta * sqrt(4 * log(c.clock) / u))),
    _define("two-inside-and-out", UCB1_ONLY, "has a 2 both outside the root and under it", UCB1,
            Rules(ucb1_bonus=lambda c, u: 2 * c.eta * sqrt(2 * log(c.clock) / u))),
    _define("eta-under-root", UCB1_ONLY, "puts η under the root", UCB1,
            Rules(ucb1_bonus=lambda c, u: sqrt(2 * c.eta * log(c.clock) / u))),
    _define("eta-ignored", UCB1_ONLY, "ignores η", UCB1,
            Rules(ucb1_bonus=lambda c, u: sqrt(2 * log(c.clock) / u))),
    _define("no-root", UCB1_ONLY, "omits the square root", UCB1,
            Rules(ucb1_bonus=lambda c, u: c.eta * 2 * log(c.clock) / u)),
    _define("no-logarithm", UCB1_ONLY, "omits the logarithm", UCB1,
            Rules(ucb1_bonus=lambda c, u: c.eta * sqrt(2 * c.clock / u))),
    _define("count-outside-root", UCB1_ONLY, "divides by u outside the root", UCB1,
            Rules(ucb1_bonus=lambda c, u: c.eta * sqrt(2 * log(c.clock)) / u)),
    _define("log-10", INDEXED, "takes logarithms to base 10", "Use the natural logarithm.",
            Rules(log_base=10)),
    _define("integer-mean", INDEXED, "divides the sum by the count as integers", MEAN,
            Rules(mean=lambda slot: slot.total // slot.pull_count)),
    _define("sum-for-mean", INDEXED, "uses the sum of rewards instead of their mean", MEAN,
            Rules(mean=lambda slot: slot.total)),
    _define("no-bonus", INDEXED, "ranks slots by their mean alone", "Add the width to the mean.",
            Rules(combine=lambda mean, bonus: mean)),
    _define("bonus-subtracted", INDEXED, "subtracts the width", "Add the width to the mean.",
            Rules(combine=lambda mean, bonus: mean - bonus)),
    _define("lowest-index", INDEXED, "pulls the lowest index", "Pull the highest.",
            Rules(combine=lambda mean, bonus: -mean - bonus)),
    _define("moss-nan-loses", MOSS_ONLY, "has no max(0, ·), so a slot with NaN is never selected",
            MOSS, make_moss_bonus(lambda x, u: sqrt(x / u) if x >= 0 else -inf)),
    _define("moss-nan-sticks", MOSS_ONLY, "has no max(0, ·), so a NaN in slot 0 is always selected",
            MOSS, Rules(moss_bonus=compute_unclamped_moss_bonus)),
    _define("moss-absolute", MOSS_ONLY, "takes an absolute value instead of max(0, ·)", MOSS,
            make_moss_bonus(lambda x, u: sqrt(abs(x) / u))),
    _define("moss-at-least-one", MOSS_ONLY, "takes max(1, ·) of the logarithm", MOSS,
            make_moss_bonus(lambda x, u: sqrt(max(1, x) / u))),
    _define("moss-doubled", MOSS_ONLY, "has UCB1's 2 under MOSS's root", MOSS,
            make_moss_bonus(lambda x, u: sqrt(2 * max(0, x) / u))),
    _define("moss-integer-ratio", MOSS_ONLY, "divides b by m·u as integers", MOSS,
            Rules(moss_bonus=lambda c, u: sqrt(log(max(1, c.budget // (c.slot_count * u))) / u))),
    _define("moss-no-m", MOSS_ONLY, "omits m from MOSS's logarithm", MOSS,
            Rules(moss_size=lambda _: 1)),
    _define("moss-k", MOSS_ONLY, "uses K for MOSS's m", "m is the number of arms in memory.",
            Rules(moss_size=lambda sub: sub.round.size.arm_count)),
    _define("moss-m-past-k", MOSS_ONLY, "uses M for MOSS's m even when there are fewer arms",
            "m is the number of arms in memory.",
            Rules(moss_size=lambda sub: sub.round.size.memory_size)),
    _define("moss-horizon", MOSS_ONLY, "uses the run's horizon for MOSS's b",
            "b is the sub-phase's budget.",
            Rules(moss_budget=lambda sub: sub.round.settings.horizon)),
    _define("moss-anytime", MOSS_ONLY, "uses the clock for MOSS's b",
            "b is the sub-phase's budget.",
            Rules(moss_bonus=lambda c, u: compute_moss_bonus(c._replace(budget=c.clock), u))),
    _define("run-clock", UCB1_ONLY, "uses the run's clock instead of the sub-phase's", CLOCK,
            Rules(clock=lambda sub, t, _: sub.start + t)),
    _define("round-clock", UCB1_ONLY, "restarts its clock only with each UCB-M run", CLOCK,
            Rules(clock=lambda sub, t, _: sub.start - sub.round.start + t)),
    _define("phase-clock", UCB1_ONLY, "restarts its clock only with each phase", CLOCK,
            Rules(clock=lambda sub, t, _: sub.start - sub.phase_start + t)),
    _define("clock-from-minus-one", UCB1_ONLY, "starts its clock at −1", CLOCK,
            Rules(clock=lambda _, t, _slots: t - 1)),
    _define("budget-for-clock", UCB1_ONLY, "uses the budget instead of the clock", CLOCK,
            Rules(clock=lambda sub, *_: sub.position.budget)),
    _define("opening-off-clock", UCB1_ONLY, "omits the opening pulls from its clock", OPEN,
            Rules(clock=lambda sub, t, _: t - sub.slot_count)),
    _define("no-opening", INDEXED, "never leaves its first slot: either an unpulled slot has "
            "the index 0, or the opening pull is not counted", OPEN, Rules(unpulled_index=0.0)),
    _define_posterior("beta-counts-pulls",
                      "counts all pulls, not failures, in Beta's second parameter"),
    _define_posterior("beta-swapped", "swaps Beta's parameters"),
    _define_posterior("jeffreys-prior", "starts from Beta(½, ½)"),
    _define_posterior("heavy-prior", "starts from Beta(2, 2)"),
    _define("thompson-greedy", THOMPSON_ONLY, "pulls the best posterior mean, not a sample",
            BETA, Rules(sample_index=lambda slot, _: (1 + slot.total) / (2 + slot.pull_count))),
    _define("lowest-sample", THOMPSON_ONLY, "pulls the lowest sample", BETA,
            Rules(sample_index=lambda _, sample: -sample)),
    _define("thompson-opens", THOMPSON_ONLY, "pulls the unpulled slots first under Thompson", BETA,
            Rules(sample_index=lambda slot, sample: sample if slot.pull_count else inf)),
]

STATISTICS_FAULTS = [
    _define("integer-rewards", INDEXED, "truncates each reward to an integer", MEAN,
            Rules(record_reward=lambda slot, reward: record_reward(slot, floor(reward)))),
    _define("last-for-mean", INDEXED, "uses the last reward instead of the mean", MEAN,
            Rules(mean=lambda slot: slot.last_reward)),
    _define("counts-from-one", ALL, "starts each count at 1, with no opening pull", OPEN,
            Rules(create_slot=lambda c: Slot(c.arm, pull_count=1))),
    _define("opening-unpaid", ALL, "drops the rewards of the opening pulls", OPEN, Rules(
        record_reward=lambda slot, r: record_reward(slot, r if slot.pull_count else 0.0))),
    _define("keeps-incumbent", ALL, "keeps the incumbent's statistics between sub-phases", RESET,
            *list_clock_forms(make_retention(
                lambda c: None if c.slot_index else c.round_slots.get(c.arm)))),
    _define("keeps-all", ALL, "keeps every arm's statistics between sub-phases", RESET,
            *list_clock_forms(make_retention(lambda c: c.round_slots.get(c.arm)))),
    _define("keeps-for-ever", ALL, "keeps every arm's statistics, even between rounds", RESET,
            make_retention(lambda c: c.run_slots.get(c.arm))),
    _define("keeps-across-rounds", ALL, "carries statistics into a new round", RESET,
            make_retention(lambda c: c.run_slots.get(c.arm) if is_round_start(c) else None)),
    _define("slots-not-cleared", ALL, "passes a slot's statistics to its next arm", RESET,
            make_retention(
                lambda c: None if is_round_start(c) else c.previous_slots[c.slot_index])),
    STATE_LEAK_FAULT,
    _define("counts-8-bits", ALL, "keeps its counts in 8 bits", WIDE, make_wrapping_counts(8)),
    _define("counts-16-bits", INDEXED, "keeps its counts in 16 bits", WIDE,
            make_wrapping_counts(16)),
]

BUDGET_FAULTS = [
    _define("h0-floor", ALL, "rounds the number of sub-phases down", H0,
            Rules(subphase_count=lambda k, m: (k - 1) // (m - 1))),
    _define("h0-k-over-m", ALL, "runs ⌈K/M⌉ sub-phases in a phase", H0,
            Rules(subphase_count=lambda k, m: -(-k // m))),
    _define("h0-counts-incumbent", ALL, "runs ⌈K/(M−1)⌉ sub-phases in a phase", H0,
            Rules(subphase_count=lambda k, m: -(-k // (m - 1)))),
    _define("phases-when-m-is-k", ALL, "runs phases when M = K",
            "When M ≥ K, the whole run is one sub-phase.",
            Rules(is_unconstrained=lambda size: size.memory_size > size.arm_count)),
    _define("doubles-each-subphase", ALL, "doubles its budget after every sub-phase", BUDGET,
            make_budget_rule(lambda b, *_: 2 * b)),
    _define("doubles-late", ALL, "doubles its budget one sub-phase late", BUDGET,
            make_budget_rule(lambda b, w, j, _: 2 * b if j == 1 and w > 1 else b)),
    _define("doubles-from-start", ALL, "doubles its budget before phase 1", BUDGET,
            Rules(initial_budget=lambda c: 2 * compute_initial_budget(c.size.memory_size))),
    _define("never-doubles", ALL, "never doubles its budget", BUDGET,
            make_budget_rule(lambda b, *_: b)),
    _define("linear-budget", ALL, "grows its budget as w·b_1", BUDGET,
            make_budget_rule(lambda _, w, _j, m: w * compute_initial_budget(m))),
    _define("first-budget-m-plus-one", ALL, "starts with a budget of M(M+1)", BUDGET,
            Rules(initial_budget=lambda c: c.size.memory_size * (c.size.memory_size + 1))),
    _define("first-budget-of-k", ALL, "starts with a budget of K(K+2)", BUDGET,
            Rules(initial_budget=lambda c: compute_initial_budget(c.size.arm_count))),
    _define("one-pull-long", ALL, "makes one pull too many in each sub-phase", BUDGET,
            Rules(length=lambda sub: sub.position.budget + 1)),
    _define("one-pull-short", ALL, "makes one pull too few in each sub-phase", BUDGET,
            Rules(length=lambda sub: sub.position.budget - 1)),
    _define("opening-off-budget", ALL, "omits the opening pulls from the budget", OPEN,
            Rules(length=lambda sub: sub.position.budget + sub.slot_count)),
    _define("budget-16-bits", INDEXED, "keeps its budget in 16 bits", WIDE,
            Rules(initial_budget=lambda c: compute_initial_budget(c.size.memory_size) % 2**16,
                  next_budget=lambda sub, h0: compute_next_budget(sub, h0) % 2**16 or 2**16)),
]

SCHEDULE_FAULTS = [
    _define("last-arm-missed", ALL, "never visits the last arm", "The arms are 0 to K − 1.",
            Rules(arm_count=lambda k: max(1, k - 1))),
    _define("scan-skips-current", ALL, "rebuilds its list of arms for each new incumbent, and "
            "so misses some", COVER, *list_sweep_forms(
                make_list_schedule(get_arm_around_incumbent),
                make_list_schedule(get_arm_around_incumbent, iterate_arms_around_incumbent))),
    _define("top-up-repeats", ALL, "tops up a last sub-phase with an arm that it already holds",
            "Top up with the lowest arms that are not yet in this memory.", *list_sweep_forms(
                make_list_schedule(get_ascending_arm, lambda *_: count()),
                make_list_schedule(get_ascending_arm,
                                   lambda c, _: (get_ascending_arm(c, n) for n in count())))),
    _define("fixed-blocks", ALL, "always challenges with arms 1 to K − 1, so an arm can be in "
            "memory twice and arm 0 never returns", COVER,
            *list_sweep_forms(Rules(challengers=take_fixed_block))),
    _define("same-challengers", ALL, "restarts its list in every sub-phase", COVER,
            *list_sweep_forms(make_list_schedule(
                lambda c, n: get_arm_around_incumbent(c, n % (c.size.memory_size - 1))))),
    _define("m-challengers", ALL, "holds M challengers beside the incumbent",
            "M counts the incumbent.", Rules(memory_size=lambda m: m + 1)),
    _define("narrow-arms", ALL, "keeps K in too few bits", WIDE,
            Rules(arm_count=lambda k: k % 2**16 or 2**16),
            Rules(arm_count=lambda k: k % 2**32 or 1)),
    _define("arms-from-one", ALL, "numbers its arms from 1", "Subtract 1 in the adapter.",
            Rules(arm_offset=lambda _: 1)),
]

RECOMMENDATION_FAULTS = [
    _define("forwards-best-mean", ALL, "forwards the best mean, not the most played arm", FORWARD,
            Rules(recommendation_score=lambda slot, *_: slot.total / max(slot.pull_count, 1))),
    _define("forwards-best-sum", ALL, "forwards the arm with the highest sum of rewards", FORWARD,
            Rules(recommendation_score=lambda slot, *_: slot.total)),
    _define("forwards-last-pulled", ALL, "forwards the arm that it pulled last", FORWARD,
            Rules(recommendation_score=lambda _, slot_index, last_slot: slot_index == last_slot)),
    _define("incumbent-for-life", ALL, "never replaces its incumbent", FORWARD,
            Rules(recommendation_score=lambda _, slot_index, _last_slot: slot_index == 0)),
    _define("incumbent-reset", ALL, "starts every phase from arm 0", FORWARD,
            Rules(forwarded_arm=lambda position, arm: arm if position.subphase else 0)),
]

ROUNDS_FAULTS = [
    _define("pool-floor", ALL, "rounds the pool's size down", POOL,
            make_rounds(lambda m, alpha, r: compute_exact_round(m, alpha, r).length, floor)),
    _define("pool-redrawn", ALL, "draws a whole new pool for each round", POOL,
            Rules(arm_offset=count_earlier_pool_arms)),
    _define("no-base", ALL, "runs rounds of 2^r pulls, as QRM2 does", ROUND,
            make_rounds(lambda _, _alpha, r: 2**r)),
    _define("base-unraised", ALL, "takes B to be M²(M+2), without its exponent", ROUND,
            make_rounds(lambda m, _, r: m * compute_initial_budget(m) << r)),
    _define("rounds-linear", ALL, "lengthens its rounds as 2r·B", ROUND,
            make_rounds(lambda m, alpha, r: 2 * r * ceil(compute_real_base(m, alpha)))),
    _define("alpha-ignored", ALL, "always uses α = 0.205", "Use the α that the case gives.",
            Rules(plan=lambda m, _, r: compute_exact_round(m, "0.205", r))),
    _define("budget-across-rounds", ALL, "carries its budget into a new round", POOL, Rules(
        initial_budget=lambda c: c.previous_budget or compute_initial_budget(c.settings.memory))),
]
# fmt: on

FAULTS_BY_COMPONENT: dict[ComponentName, list[Fault]] = {
    "index": INDEX_FAULTS,
    "statistics": STATISTICS_FAULTS,
    "budget": BUDGET_FAULTS,
    "schedule": SCHEDULE_FAULTS,
    "recommendation": RECOMMENDATION_FAULTS,
    "rounds": ROUNDS_FAULTS,
}
FAULTS = {fault.name: fault for faults in FAULTS_BY_COMPONENT.values() for fault in faults}
