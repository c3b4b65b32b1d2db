"""Identify an index of the form mean + c·η^p·shape(x, u) from the decisions of UCB1 or MOSS.

Each decision bounds c from one side, and a decision near a flip bounds it tightly. A formula fits
if some c satisfies every bound.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, product
from math import floor, inf, log, log2, sqrt
from typing import NamedTuple

from ucbm.algorithms.allocators import compute_ucb1_width
from ucbm.algorithms.phases import compute_initial_budget
from ucbm.algorithms.types import AllocatorName
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.measurement.decisions import Decision

type Term = Callable[[Decision, int], float]
"""A value for one slot of a decision."""

type Shape = Callable[[float, float], float]


def _log(x: float) -> float:
    return log(x) if x > 1 else 0.0


def _make_moss_ratio(get_budget: Callable[[Decision], float]) -> Term:
    return lambda d, slot: get_budget(d) / (len(d.counts) * d.counts[slot])


def _cut_budget(decision: Decision, *, to_round: bool, to_run: bool) -> int:
    subphase = decision.subphase
    round_end = subphase.round.start + subphase.round.length if to_round else inf
    run_end = subphase.transcript.settings.horizon if to_run else inf
    return int(min(decision.budget, min(round_end, run_end) - subphase.start))


# In each table, the first entry is the reference's. `d` is a decision.
# fmt: off
MEANS: dict[str, Term] = {
    "s/u": lambda d, slot: d.totals[slot] / d.counts[slot],
    "s": lambda d, slot: d.totals[slot],
    "s/t": lambda d, slot: d.totals[slot] / max(d.clock, 1),
    "s/(u + 1)": lambda d, slot: d.totals[slot] / (d.counts[slot] + 1),
    "⌊s/u⌋": lambda d, slot: d.totals[slot] // d.counts[slot],
    "s·u": lambda d, slot: d.totals[slot] * d.counts[slot],
    "0": lambda d, slot: 0.0,
    "−s/u": lambda d, slot: -d.totals[slot] / d.counts[slot],
}
SHAPES: dict[str, Shape] = {
    "√(ln {x} / u)": lambda x, u: sqrt(_log(x) / u),
    "√(ln {x} / (u + 1))": lambda x, u: sqrt(_log(x) / (u + 1)),
    "√(ln {x}) / u": lambda x, u: sqrt(_log(x)) / u,
    "ln {x} / u": lambda x, u: _log(x) / u,
    "ln {x} / √u": lambda x, u: _log(x) / sqrt(u),
    "√({x} / u)": lambda x, u: sqrt(max(x, 0) / u),
    "√(ln({x} / u))": lambda x, u: sqrt(_log(x / u)),
    "√(1 / u)": lambda x, u: sqrt(1 / u),
    "√(u·ln {x})": lambda x, u: sqrt(u * _log(x)),
    "√(⌊log₂ {x}⌋ / u)": lambda x, u: sqrt(floor(log2(max(x, 1))) / u),
    "√(⌊ln {x}⌋ / u)": lambda x, u: sqrt(floor(_log(x)) / u),
    "√(ln u / {x})": lambda x, u: sqrt(_log(u) / max(x, 1)),
    "√(|ln {x}| / u)": lambda x, u: sqrt(abs(log(max(x, 1e-9))) / u),
    "√(max(1, ln {x}) / u)": lambda x, u: sqrt(max(1, _log(x)) / u),
}
PERMITTED_ARGUMENTS: dict[AllocatorName, dict[str, Term]] = {
    "ucb1": {"t": lambda d, _: d.clock, "(t + 1)": lambda d, _: d.clock + 1},
    "moss": {
        "(b / (m·u))": _make_moss_ratio(lambda d: d.budget),
        "(b / (M·u))": lambda d, slot: d.budget / (d.subphase.slot_count * d.counts[slot]),
        "(min(b, pulls left in the round) / (m·u))":
            _make_moss_ratio(lambda d: _cut_budget(d, to_round=True, to_run=False)),
        "(min(b, pulls left in the run) / (m·u))":
            _make_moss_ratio(lambda d: _cut_budget(d, to_round=False, to_run=True)),
        "(min(b, pulls left) / (m·u))":
            _make_moss_ratio(lambda d: _cut_budget(d, to_round=True, to_run=True)),
    },
}
OTHER_ARGUMENTS: dict[AllocatorName, dict[str, Term]] = {
    "ucb1": {
        "(t − 1)": lambda d, _: d.clock - 1,
        "(t + 2)": lambda d, _: d.clock + 2,
        "(t − m)": lambda d, _: d.clock - len(d.counts),
        "(2t)": lambda d, _: 2 * d.clock,
        "u": lambda d, slot: d.counts[slot],
        "(u + 1)": lambda d, slot: d.counts[slot] + 1,
        "(t / u)": lambda d, slot: d.clock / d.counts[slot],
        "(t at the slot's last pull)": lambda d, slot: d.last_clocks[slot],
        "(pulls of the run)": lambda d, _: d.subphase.start + d.clock,
        "(pulls of the run + 1)": lambda d, _: d.subphase.start + d.clock + 1,
        "(pulls of the round)": lambda d, _: d.subphase.start + d.clock - d.subphase.round.start,
        "(pulls of the phase)": lambda d, _: d.subphase.start + d.clock - d.subphase.phase_start,
        "b": lambda d, _: d.budget,
        "T": lambda d, _: d.subphase.transcript.settings.horizon,
        "(t mod 2^8)": lambda d, _: d.clock % 2**8,
        "(t mod 2^16)": lambda d, _: d.clock % 2**16,
    },
    "moss": {
        "(b / u)": lambda d, slot: d.budget / d.counts[slot],
        "(b / m)": lambda d, _: d.budget / len(d.counts),
        "(b·u / m)": lambda d, slot: d.budget * d.counts[slot] / len(d.counts),
        "(b / (K·u))": lambda d, slot: d.budget / (d.subphase.round.pool_size * d.counts[slot]),
        "(b / (max(M, m)·u))":
            lambda d, slot: d.budget / (d.subphase.transcript.settings.memory * d.counts[slot]),
        "⌊b / (m·u)⌋": lambda d, slot: d.budget // (len(d.counts) * d.counts[slot]),
        "((b − t) / (m·u))": _make_moss_ratio(lambda d: d.budget - d.clock),
        "(t / (m·u))": _make_moss_ratio(lambda d: d.clock),
        "(T / (m·u))": _make_moss_ratio(lambda d: d.subphase.transcript.settings.horizon),
        "(b_1 / (m·u))": _make_moss_ratio(lambda d: compute_initial_budget(len(d.counts))),
    },
}
ETA_FACTORS = {1.0: "η·", 0.0: "", 0.5: "√η·", 2.0: "η²·"}
# fmt: on

ARGUMENTS = {name: PERMITTED_ARGUMENTS[name] | OTHER_ARGUMENTS[name] for name in OTHER_ARGUMENTS}
REFERENCE_CONSTANTS: dict[AllocatorName, float] = {
    "ucb1": compute_ucb1_width(2, 1.0) / sqrt(log(2)),
    "moss": 1.0,
}


class Formula(NamedTuple):
    """Keys of MEANS, SHAPES, ARGUMENTS and ETA_FACTORS, and the constant c."""

    allocator: AllocatorName
    mean: str
    shape: str
    argument: str
    eta_power: float
    constant: float

    def compute_terms(self, decision: Decision) -> list[tuple[float, float]]:
        """Return each slot's mean, and its bonus for c = 1. An unpulled slot's mean is infinite."""
        mean, shape = MEANS[self.mean], SHAPES[self.shape]
        argument = ARGUMENTS[self.allocator][self.argument]
        if self.allocator == "ucb1" and decision.clock and argument(decision, decision.slot) == 0:
            return [(0.0, 0.0)] * len(decision.counts)  # ln 0 is undefined, so any pull fits.
        scale = (decision.subphase.transcript.settings.eta or 1.0) ** self.eta_power
        return [
            (mean(decision, slot), scale * shape(argument(decision, slot), count))
            if count > 0
            else (inf, 0.0)
            for slot, count in enumerate(decision.counts)
        ]

    def compute_indices(self, decision: Decision) -> list[float]:
        return [mean + self.constant * bonus for mean, bonus in self.compute_terms(decision)]

    def compute_gap(self, decision: Decision) -> float:
        """Return the amount by which the highest index exceeds that of the pulled slot."""
        indices = self.compute_indices(decision)
        return max(indices) - indices[decision.slot]

    def describe(self, *, includes_mean: bool, includes_eta: bool) -> str:
        shape = self.shape.format(x=self.argument).replace("ln (", "ln(")
        if self.allocator == "moss" and "|" not in shape and "max(1" not in shape:
            shape = shape.replace("ln", "ln⁺")
        constant = "" if self.constant == 1 else f"{self.constant:.4g}·".replace("-", "−")
        bonus = f"{constant}{ETA_FACTORS[self.eta_power] if includes_eta else ''}{shape}"
        if self.constant == 0:
            return f"{self.mean}, with no bonus"
        return f"{self.mean} + {bonus}".replace("+ −", "− ") if includes_mean else bonus


@cache
def list_readings(allocator: AllocatorName) -> list[Formula]:
    """Return the formulas that the paper permits, starting with the reference's."""
    constant = REFERENCE_CONSTANTS[allocator]
    return [
        Formula(allocator, next(iter(MEANS)), next(iter(SHAPES)), argument, 1.0, constant * scale)
        for scale in (1.0, 1 / sqrt(log(2)))
        for argument in PERMITTED_ARGUMENTS[allocator]
    ]


@cache
def _list_formulas(allocator: AllocatorName) -> list[Formula]:
    """Return the formulas that change at most two terms of the reference's, the fewest first."""
    reference = list_readings(allocator)[0]
    eta_powers = ETA_FACTORS if allocator == "ucb1" else [1.0]
    formulas = (
        Formula(allocator, mean, shape, argument, eta_power, reference.constant)
        for mean, shape, eta_power, argument in product(
            MEANS, SHAPES, eta_powers, ARGUMENTS[allocator]
        )
    )
    changes = {each: sum(a != b for a, b in zip(each, reference, strict=True)) for each in formulas}
    return sorted((each for each in changes if changes[each] <= 2), key=changes.__getitem__)


def _find_constant_range(
    compute_terms: Callable[[Decision], list[tuple[float, float]]],
    decisions: Iterable[Decision],
    tolerance: float,
    low: float = -inf,
) -> tuple[float, float] | list[Decision]:
    """Return the bounds on c for which each pulled slot is within `tolerance` of the highest.

    If no c satisfies them, return the decisions that contradict each other.
    """
    high = inf
    binding: dict[str, Decision] = {}
    for decision in decisions:
        terms = compute_terms(decision)
        pulled_mean, pulled_bonus = terms[decision.slot]
        for mean, bonus in terms:
            deficit, advantage = mean - pulled_mean - tolerance, pulled_bonus - bonus
            if deficit == inf or (abs(advantage) <= 1e-12 and deficit > 0):
                return [decision]
            if advantage > 1e-12 and deficit > low * advantage:
                low, binding["low"] = deficit / advantage, decision
            elif advantage < -1e-12 and deficit > high * advantage:
                high, binding["high"] = deficit / advantage, decision
        if low > high:
            return [*binding.values()]
    return low, high


def iterate_fits(
    allocator: AllocatorName,
    decisions: Sequence[Decision],
    tolerance: float,
    max_count: int | None = None,
) -> Iterator[Formula]:
    """Yield the formulas that fit, the simplest first, of the first `max_count`."""
    counterexamples: deque[Decision] = deque(maxlen=40)  # They usually refute later formulas too.
    for formula in _list_formulas(allocator)[:max_count]:
        # Without a mean and a bonus, all slots would tie, and any pull would fit.
        minimum = 0.05 if formula.mean in ("⌊s/u⌋", "0") else -inf
        ordered = chain(counterexamples, decisions)
        match _find_constant_range(formula.compute_terms, ordered, tolerance, minimum):
            case list() as refuting:
                counterexamples.extendleft(
                    [each for each in refuting if all(each is not c for c in counterexamples)]
                )
            case (low, high):
                yield formula._replace(constant=_select_constant(formula.constant, low, high))


def fit_initial_sum(
    formula: Formula, decisions: Iterable[Decision], tolerance: float
) -> float | None:
    """Return the value from which each sum would have to start, if one fits `formula`."""

    def compute_terms(decision: Decision) -> list[tuple[float, float]]:
        indices = formula.compute_indices(decision)
        return [(each, 1 / max(u, 1)) for each, u in zip(indices, decision.counts, strict=True)]

    match _find_constant_range(compute_terms, decisions, tolerance):
        case tuple((low, high)):
            return _select_constant(0.0, low, high)
    return None


def _select_constant(reference: float, low: float, high: float) -> float:
    """Return ±`reference`, 0 or else a short decimal between `low` and `high`."""
    for constant in reference, 0.0, -reference:
        if low <= constant <= high:
            return constant
    middle = 2 * low if high == inf else 2 * high if low == -inf else (low + high) / 2
    return next((c for digits in range(6) if low <= (c := round(middle, digits)) <= high), middle)


def make_index_function(
    formula: Formula, settings: Settings
) -> Callable[[float, int, int, int, int], float]:
    """Return `formula` as a function of s, u, t, m and b, with the reference's mean and x."""
    shape = SHAPES[formula.shape]
    constant: float = formula.constant * (settings.eta or 1.0) ** formula.eta_power

    def compute_index(total: float, count: int, clock: int, slot_count: int, budget: int) -> float:
        argument = clock if formula.allocator == "ucb1" else budget / (slot_count * count)
        return total / count + constant * shape(argument + (formula.argument == "(t + 1)"), count)

    return compute_index
