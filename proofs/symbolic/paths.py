"""One execution path: the facts that hold on it, and the conditions that it must satisfy.

A path is identified by its branch decisions, and is explored by executing it from the start.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from proofs.symbolic import terms
from proofs.symbolic.terms import FALSE, TRUE, Sort, Term
from proofs.symbolic.values import (
    MergeError,
    SymbolicSequence,
    Value,
    merge_values,
    substitute_in_value,
)


class InfeasiblePathError(Exception):
    """The facts of the current path are contradictory, so it needs no further execution."""


class Location(NamedTuple):
    filename: str
    line_number: int


class Choice(NamedTuple):
    """An input that the harness chose. Inside comprehensions, it is a function of their indices."""

    term: Term
    lengths: tuple[Term, ...]


class Prover(Protocol):
    def is_implied(self, path: Path, goal: Term) -> bool:
        """Return True only if `goal` follows from the facts of `path`. One cheap attempt."""

    def prove_goal(self, path: Path, goal: Term, description: str) -> None:
        """Raise an exception unless `goal` follows from the facts of `path`."""

    def refute_goal(self, path: Path, goal: Term) -> None:
        """Record whether the negative control `goal` has a counterexample on `path`."""


def iterate_decisions() -> Iterator[list[bool]]:
    """Yield the decisions of each path, depth first. Executing a path extends its list."""
    decisions: list[bool] = []
    while True:
        yield decisions
        while decisions and not decisions[-1]:
            decisions.pop()
        if not decisions:
            return
        decisions[-1] = False


@dataclass
class _Scope:
    """The whole path, or one branch of an expression whose branches will be merged."""

    decisions: list[bool]
    known: set[Term]
    guards: list[Term] = field(default_factory=list)
    assumptions: list[Term] = field(default_factory=list)


class Path:
    def __init__(self, prover: Prover, decisions: list[bool]) -> None:
        self.prover = prover
        self.facts: list[Term] = []
        self.hints: list[Term] = []
        self.tautologies: list[Term] = []
        self.choices: dict[str, Choice] = {}
        self.call_stack: list[Location] = []
        self.executed_lines: set[Location] = set()
        self.branches: list[tuple[Location, bool]] = []
        self._scopes = [_Scope(decisions, {TRUE})]
        self._loops: list[tuple[Term, Term]] = []
        self._name_counts = Counter[str]()

    def _create_name(self, prefix: str) -> str:
        self._name_counts[prefix] += 1
        return f"{prefix}!{self._name_counts[prefix]}"

    def create_symbol(self, prefix: str, sort: Sort, *, is_input: bool = False) -> Term:
        """Return a new unknown. It is independent for each item of an enclosing comprehension."""
        name = self._create_name(prefix)
        symbol = terms.apply_function(name, sort, *(variable for variable, _ in self._loops))
        if is_input:
            self.choices[name] = Choice(symbol, tuple(length for _, length in self._loops))
        return symbol

    def _add_fact(self, fact: Term) -> None:
        self.facts.append(fact)
        self._scopes[-1].known.update(terms.get_conjuncts(fact))

    def assume_fact(self, fact: Term) -> None:
        scope = self._scopes[-1]
        if self._remove_known(fact) is not TRUE:
            self._add_fact(fact)
            guard = terms.conjoin_terms(*scope.guards)
            scope.assumptions.append(terms.create_implication(guard, fact))

    def _remove_known(self, goal: Term) -> Term:
        known = self._scopes[-1].known
        return terms.conjoin_terms(*(x for x in terms.get_conjuncts(goal) if x not in known))

    def require_condition(self, goal: Term, description: str) -> None:
        """Prove `goal`. Later conditions may use it, if it is quantifier-free."""
        if (goal := self._remove_known(goal)) is TRUE:
            return
        self.prover.prove_goal(self, goal, description)
        if goal is FALSE and len(self._scopes) == 1:
            raise InfeasiblePathError
        self._scopes[-1].known.update(terms.get_conjuncts(goal))
        if not goal.quantifier_depth:
            self.facts.append(goal)

    def simplify_condition(self, condition: Term, *, use_solver: bool = True) -> Term:
        """Return TRUE or FALSE if the facts determine `condition`, and otherwise `condition`."""
        outcomes = [(condition, TRUE), (terms.negate_term(condition), FALSE)]
        for goal, outcome in outcomes:
            if self._remove_known(goal) is TRUE:
                return outcome
        for goal, outcome in outcomes if use_solver else ():
            if self.prover.is_implied(self, goal):
                self._scopes[-1].known.update(terms.get_conjuncts(goal))
                return outcome
        return condition

    def decide_branch(self, condition: Term) -> bool:
        """Return the outcome of `condition` on this path. Another path takes the other outcome."""
        scope, is_outermost = self._scopes[-1], len(self._scopes) == 1
        is_input = condition.operator == "apply"
        condition = self.simplify_condition(condition, use_solver=is_outermost and not is_input)
        if condition.operator == "constant":
            return condition is TRUE
        if len(scope.guards) == len(scope.decisions):
            scope.decisions.append(True)
        outcome = scope.decisions[len(scope.guards)]
        scope.guards.append(condition if outcome else terms.negate_term(condition))
        self._add_fact(scope.guards[-1])
        if is_outermost:
            self.branches.append((self.call_stack[-1], outcome))
        return outcome

    def validate_side_effect(self) -> None:
        if len(self._scopes) > 1:
            raise MergeError("a comprehension must have no side effects")

    def _merge_branches(self, evaluate: Callable[[], Value], premise: Term) -> tuple[Value, Term]:
        """Return the value of `evaluate` over all its branches, and what it assumes."""
        fact_count, stack_depth = len(self.facts), len(self.call_stack)
        initial_counts, final_counts = self._name_counts, self._name_counts.copy()
        results, assumptions = [], []
        for decisions in iterate_decisions():
            scope = _Scope(decisions, set(self._scopes[-1].known))
            self._scopes.append(scope)
            self._name_counts = initial_counts.copy()  # Branches share their common prefix's names.
            self._add_fact(premise)
            try:
                value = evaluate()
            except MergeError:
                del self.call_stack[stack_depth:]
                raise
            finally:
                self._scopes.pop()
                del self.facts[fact_count:]
            results.append((terms.conjoin_terms(*scope.guards), value))
            assumptions += scope.assumptions
            final_counts |= self._name_counts
        self._name_counts = final_counts
        _, value = results.pop()
        for guard, if_true in reversed(results):
            value = merge_values(guard, if_true, value)
        return value, terms.conjoin_terms(*assumptions)

    def evaluate_pure(self, evaluate: Callable[[], Value]) -> Value:
        """Return `evaluate()` without forking the path, or raise MergeError."""
        value, assumption = self._merge_branches(evaluate, TRUE)
        self.assume_fact(assumption)
        return value

    def evaluate_conditional(
        self, condition: Term, if_true: Callable[[], Value], if_false: Callable[[], Value]
    ) -> Value:
        """Merge the two alternatives if they are pure and of one type. Otherwise fork the path."""

        def evaluate() -> Value:
            return if_true() if self.decide_branch(condition) else if_false()

        if condition.operator == "constant":
            return evaluate()
        name_counts, choices = self._name_counts, dict(self.choices)
        try:
            return self.evaluate_pure(evaluate)
        except MergeError:
            self._name_counts, self.choices = name_counts, choices
            return evaluate()

    def build_sequence(self, length: Term, evaluate: Callable[[Term], Value]) -> SymbolicSequence:
        """Return the tuple of `evaluate(index)`, from one evaluation at an arbitrary index."""
        variable = terms.create_variable(self._create_name("index"))
        self._loops.append((variable, length))
        try:
            premise = terms.is_in_range(variable, length)
            item, assumption = self._merge_branches(lambda: evaluate(variable), premise)
        finally:
            self._loops.pop()
        self.assume_fact(
            terms.quantify_universally(
                length, lambda index: terms.substitute_variable(assumption, variable, index)
            )
        )
        return SymbolicSequence(
            tuple, length, lambda index: substitute_in_value(item, variable, index)
        )
