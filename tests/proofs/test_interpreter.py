"""The symbolic interpreter computes what CPython computes, and fails where CPython raises.

Inputs are symbols that a hypothesis equates with the test's values, so no constant is folded.
"""

import linecache
import math
from itertools import count
from typing import NamedTuple

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from proofs.source.schedules import CONTRACTS
from proofs.symbolic.intrinsics import (
    add_hint,
    assume_condition,
    choose_boolean,
    choose_integer,
    choose_real,
    prove_condition,
    refute_condition,
)
from proofs.symbolic.verifier import ProofError, Verifier
from ucbm.algorithms import invariants
from ucbm.algorithms.persistent_fifo import PersistentFifo
from ucbm.algorithms.phases import Position
from ucbm.algorithms.schedules import BUILT_IN_SCHEDULES, Queue, Sweep
from ucbm.algorithms.transitions import SubPhasePlan, plan_first_subphase, plan_next_subphase
from ucbm.algorithms.types import ProblemSize

FILE_NUMBERS = count()


def compile_program(body):
    """Return a function of `a`, `b`, `x` and `items`, whose source the interpreter can read."""
    lines = ["def run_program(a, b, x, items):\n", *(f"    {line}\n" for line in body)]
    filename, namespace = f"program_{next(FILE_NUMBERS)}.py", dict(globals())
    print(*lines)
    linecache.cache[filename] = (0, None, lines, filename)
    exec(compile("".join(lines), filename, "exec"), namespace)
    return namespace["run_program"]


def hide_integer(value):
    symbol = choose_integer("integer")
    assume_condition(symbol == value)
    return symbol


def hide_float(value):
    symbol = math.inf if choose_boolean("is_infinite") else choose_real("real")
    assume_condition(symbol == value)
    return symbol


def hide_list(values):
    symbols = [choose_integer("item") for _ in range(hide_integer(len(values)))]
    assume_condition(symbols == [*values])
    return symbols


def compare_results(program, inputs, expected):
    a, b, x, items = inputs
    for index in range(1, 7):
        add_hint(index)
    result = program(hide_integer(a), hide_integer(b), hide_float(x), hide_list(items))
    prove_condition(type(result) is type(expected) and result == expected)
    refute_condition(result != expected)


def verify_program(program, inputs, expected):
    arguments = {"program": program, "inputs": inputs, "expected": expected}
    Verifier().verify_harness(compare_results, arguments, CONTRACTS)


def assert_agreement(program, inputs):
    try:
        expected = program(*inputs[:3], [*inputs[3]])
    except (ArithmeticError, AssertionError, IndexError, ValueError) as error:
        condition = {
            ZeroDivisionError: "no ZeroDivisionError",
            AssertionError: "no AssertionError",
            IndexError: "the index is in range",
            ValueError: "is not empty|finds the item|is not negative|no math domain error",
        }[type(error)]
        with pytest.raises(ProofError, match=f"(?s)({condition}).*Counterexample"):
            verify_program(program, inputs, None)
    else:
        verify_program(program, inputs, expected)


GRAMMAR = {
    "I": (
        ["a", "b", "0", "1", "2", "3"],
        [
            *("({I} + {I})", "({I} - {I})", "({I} * {I})", "({I} // {I})", "({I} % {I})", "(-{I})"),
            *("({I} << {I} % 2)", "({I} + {B})", "min({I}, {I})", "max({I}, {I})", "len({L})"),
            *("{L}[{I} % 3]", "{L}[-1]", "max({L})", "min({L})", "{L}.index({I})"),
            *("({I} if {B} else {I})", "({I} or {I})", "({I} and {I})", "divmod({I}, {I})[1]"),
            *("({I} ** 0)", "({I} ** 3)"),
        ],
    ),
    "B": (
        ["(a < b)", "(a == 1)", "True"],
        [
            *("({I} < {I})", "({I} >= {I})", "({I} != {I})", "({I} <= {I} < {I})", "(not {L})"),
            *("({B} and {B})", "({B} or {B})", "({I} in {L})", "({L} == {L})", "({F} > {F})"),
            *("({F} == {I})", "({F} <= {F})", "all(v > a for v in {L})", "(not {I})"),
            *("any(i == v for i, v in enumerate({L}))", "(set({L}) <= set({L}))"),
            "(len(set(items)) == len(items))",
        ],
    ),
    "F": (
        ["x", "0.5", "math.inf"],
        ["({F} + {F})", "({I} / 4)", "(0.5 * {I})", "max({F}, {F})", "float({B})", "({I} - 0.25)"],
    ),
    "L": (
        ["items", "[a, b]"],
        [
            *("({L} + [{I}])", "[{I}, *{L}]", "{L}[{I} % 3 :]", "{L}[: {I} % 4]", "{L}[1:3]"),
            *("([{I}] * ({I} % 4 - 1))", "[*range({I} % 3, {I} % 4)]"),
            "[v * b if v > a else -v for v in {L}]",
        ],
    ),
}
STATEMENTS = [
    *("a = {I}", "a, b = {I}, {I}", "b -= {I}", "items = {L}", "x = {F}", "assert {B}"),
    *("items[{I} % 2] = {I}", "items[-1] += {I}", "if {B}: a = {I}", "if {B}: return {I}"),
    *("for b in (1, {I}): a += b", "alias = items; alias[0] = {I}", "if (a := {I}) > 0: b = a"),
    "copy = items[:]; items[0] = {I}; b = copy[0]",
]


def expand_template(rng, template, depth):
    class Expansions(dict):
        def __missing__(self, symbol):
            leaves, productions = GRAMMAR[symbol]
            is_leaf = depth == 0 or rng.random() < 0.4
            return expand_template(rng, rng.choice(leaves if is_leaf else productions), depth - 1)

    return template.format_map(Expansions())


def scale_examples(factor):
    """Each example runs the solver, so shrinking a failure would take minutes."""
    return settings(max_examples=round(factor * settings().max_examples), phases=[Phase.generate])


integers = st.integers(-3, 4)
input_tuples = st.tuples(
    integers, integers, st.sampled_from([0.0, 0.75, -2.0, math.inf]), st.lists(integers, max_size=3)
)


@scale_examples(1.5)
@given(st.randoms(use_true_random=True), input_tuples)
def test_random_program_agrees_with_cpython(rng, inputs):
    body = [expand_template(rng, template, 1) for template in rng.choices(STATEMENTS, k=2)]
    body.append(expand_template(rng, "return {I}, {B}, {F}, items", 2))
    assert_agreement(compile_program(body), inputs)


@pytest.mark.parametrize("symbol", GRAMMAR)
@scale_examples(1 / 20)
@given(st.randoms(use_true_random=True), input_tuples)
def test_every_production_agrees_with_cpython(symbol, rng, inputs):
    for production in GRAMMAR[symbol][1]:
        assert_agreement(compile_program([f"return {expand_template(rng, production, 0)}"]), inputs)


class Pair(NamedTuple):
    first: int
    second: int = 7

    def get_difference(self):
        return self.first - self.second


class Counter:
    __slots__ = ("total",)

    def __init__(self, total, *, scale=1):
        self.total = total * scale

    def add_amount(self, amount):
        if amount < 0:
            raise KeyError(f"got {amount}")
        self.total += amount
        return True

    @property
    def doubled(self):
        return 2 * self.total


class OffsetCounter(Counter):
    def add_amount(self, amount):
        return super().add_amount(amount - 1)


@pytest.mark.parametrize(
    "source",
    [
        "return Pair(a).get_difference(), Pair(a, b)._replace(first=1), min(Pair(a, b))",
        "c = Counter(a, scale=b); return b > 0 and c.add_amount(b), c.doubled",
        "c = OffsetCounter(a)\ntry: c.add_amount(b)\nexcept IndexError: return 0\n"
        "except KeyError: c.total = 9\nelse: c.total += 1\nfinally: c.total *= 2\nreturn c.total",
        "values = (v + a for v in items); a = b; return [*values]",
        "values = map(max, items, items); items[0] = 9; return [*values]",
        "for v in (pair := [a, b]): pair[1] = 5; a = v\nreturn a",
        "return None if a > b else a",
        "return {v for row in (items, [a]) for v in row} <= set(range(b))",
        "return math.sqrt(a) > 0 if a else math.log(b) >= 0",
    ],
)
@scale_examples(1 / 12)
@given(input_tuples)
def test_objects_and_control_flow_agree_with_cpython(source, inputs):
    assert_agreement(compile_program(source.splitlines()), inputs)


def compare_transition(size, plan, slot, expected):
    size = ProblemSize(*map(hide_integer, size))
    if isinstance(plan.schedule, Sweep):
        schedule = plan.schedule._replace(phase_incumbent=hide_integer(plan.schedule[0]))
    else:
        waiting_arms = PersistentFifo(hide_list(plan.schedule.waiting_arms[:]))
        schedule = Queue(hide_integer(plan.schedule.next_unseen_arm), waiting_arms)
    memory = tuple(hide_list(plan.memory))
    plan = SubPhasePlan(Position(*map(hide_integer, plan.position)), memory, schedule)
    position, memory, (pointer, rest) = plan_next_subphase(size, plan, memory[hide_integer(slot)])
    result = position, memory, (pointer, rest if isinstance(rest, bool) else tuple(rest))
    prove_condition(result == expected)
    refute_condition(result != expected)


def unpack_queue(plan):
    if isinstance(plan.schedule, Sweep):
        return plan
    return plan._replace(schedule=plan.schedule._replace(waiting_arms=(*plan.schedule[1],)))


@pytest.mark.parametrize("name", BUILT_IN_SCHEDULES)
@scale_examples(1 / 10)
@given(st.integers(2, 4), st.integers(1, 4), st.lists(st.integers(0, 3), min_size=1, max_size=6))
def test_transitions_agree_with_cpython(name, memory_size, excess, slots):
    size = ProblemSize(memory_size + excess, memory_size)
    plan = next_plan = plan_first_subphase(size, BUILT_IN_SCHEDULES[name])
    for slot in slots:
        plan, slot = next_plan, slot % len(next_plan.memory)
        next_plan = plan_next_subphase(size, plan, plan.memory[slot])
    arguments = {"size": size, "plan": unpack_queue(plan), "slot": slot}
    arguments["expected"] = unpack_queue(next_plan)
    Verifier().verify_harness(compare_transition, arguments, CONTRACTS)


def evaluate_predicates(a, b, x, items):
    size = ProblemSize(a + 4, 2)
    plans = [SubPhasePlan(Position(1, a, 8), (arm, 0), Sweep()) for arm in items]
    return (
        invariants.check_bounded_memory(size, items, b),
        invariants.check_coverage(size, plans),
        invariants.check_allocation([x, 0.5, float(a)], b % 3),
    )


@scale_examples(1 / 3)
@given(input_tuples)
def test_invariant_predicates_agree_with_cpython(inputs):
    assert_agreement(evaluate_predicates, inputs)


SHARED_LIST = [0]


@pytest.mark.parametrize(
    "source",
    [
        "while a: a -= 1",
        "for v in items: a += v",
        "with open('file'): pass",
        "del items[0]",
        "import os",
        "items.append(1)",
        "items += [1]",
        "SHARED_LIST[0] = 1",
        "Pair.attribute = 1",
        "a = (lambda: 1)()",
        "a = sum(items)",
        "a = a ^ b",
        "a = a is b",
        "a = items[::2]",
        "a = [v for v in items if v]",
        "a = [[v] for v in items][0]",
        "c = Counter(0); a = [c.add_amount(1) for v in items]",
        "a = (v for v in items); b = [*a, *a]",
        "a = len(set(items)) + 1",
        "yield",
    ],
)
def test_unsupported_construct_fails_the_proof(source):
    with pytest.raises(ProofError, match=r"no (Unsupported|Merge)Error"):
        verify_program(compile_program([source, "return 0"]), (1, 2, 0.0, [1, 2]), 0)
