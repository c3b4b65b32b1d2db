"""Interpret a harness along every path, and prove each condition that arises."""

import linecache
import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from proofs.symbolic import terms
from proofs.symbolic.instantiation import expand_quantifiers, generate_lemmas
from proofs.symbolic.interpreter import Contracts, Interpreter
from proofs.symbolic.paths import InfeasiblePathError, Location, Path, iterate_decisions
from proofs.symbolic.solver import Z3Solver
from proofs.symbolic.statements import RaiseTransfer
from proofs.symbolic.terms import FALSE, Term
from proofs.symbolic.values import UnsupportedError

MAX_PATH_COUNT = 2_000
MODEL_LENGTHS = (3, 6)
"""The limits on the lengths of sequences under which a counterexample is sought, in order."""

_PROGRAM_ERRORS = (UnsupportedError, AttributeError, LookupError, NameError, TypeError, ValueError)


class ProofError(Exception):
    """A harness is not proved. The message has the source line, the condition and the inputs."""


class Condition(NamedTuple):
    """A proved condition: Z3 found `formulas`, which include its negation, unsatisfiable."""

    location: Location
    description: str
    formulas: tuple[Term, ...]


def format_location(location: Location) -> str:
    source_line = linecache.getline(*location).strip()
    return f"{os.path.relpath(location.filename)}:{location.line_number}: {source_line}"


class Verifier:
    """Verifies harnesses. A goal is proved once for all paths that have the facts that it needs."""

    def __init__(self) -> None:
        self.conditions: list[Condition] = []
        self.executed_lines: set[Location] = set()
        self._controls: dict[Location, bool] = {}
        self._solver = Z3Solver()
        self._cores: defaultdict[Term, list[tuple[Term, ...]]] = defaultdict(list)
        self._unproved_queries: set[tuple[Term, ...]] = set()

    def verify_harness(
        self, harness: Callable[..., None], arguments: Mapping[str, object], contracts: Contracts
    ) -> None:
        """Prove `harness(**arguments)` for all its choices, or raise ProofError."""
        self._controls = {}
        for path_index, decisions in enumerate(iterate_decisions()):
            if path_index == MAX_PATH_COUNT:
                raise ProofError(f"{harness.__name__} has more than {MAX_PATH_COUNT} paths")
            interpreter = Interpreter(Path(self, decisions), contracts)
            _execute_path(interpreter, harness, arguments)
            self.executed_lines |= interpreter.path.executed_lines
        if not self._controls:
            raise ProofError(f"no path of {harness.__name__} reaches a negative control")
        for location, is_refuted in self._controls.items():
            if not is_refuted:
                raise ProofError(
                    f"The negative control was not refuted: {format_location(location)}"
                )

    def _search_proof(
        self, path: Path, goal: Term, description: str, attempt_count: int | None = None
    ) -> bool:
        facts = dict.fromkeys(x for fact in path.facts for x in terms.get_conjuncts(fact))
        if any(all(fact in facts for fact in core) for core in self._cores[goal]):
            return True
        negation, assumptions = terms.negate_term(goal), tuple(facts)
        attempts = generate_lemmas((*assumptions, negation), path.hints)
        for instances in islice(attempts, attempt_count):
            lemmas = (*path.tautologies, *instances)
            if (query := (negation, *assumptions, *lemmas)) in self._unproved_queries:
                continue
            if self._solver.check_formulas((negation, *lemmas), assumptions) == "unsat":
                self._cores[goal].append(core := self._solver.get_unsat_core(assumptions))
                formulas = (*core, negation, *lemmas)
                self.conditions.append(Condition(path.call_stack[-1], description, formulas))
                return True
            self._unproved_queries.add(query)
        return False

    def _search_counterexample(
        self, path: Path, goal: Term, max_lengths: Sequence[int] = MODEL_LENGTHS
    ) -> bool:
        query = (*path.facts, terms.negate_term(goal))
        return any(
            self._solver.check_formulas(expand_quantifiers(query, max_length)) == "sat"
            for max_length in max_lengths
        )

    def is_implied(self, path: Path, goal: Term) -> bool:
        return self._search_proof(path, goal, "the facts determine the branch", attempt_count=1)

    def prove_goal(self, path: Path, goal: Term, description: str) -> None:
        """Prove each conjunct separately if there are quantifiers, as instances multiply."""
        for part in terms.get_conjuncts(goal) if goal.quantifier_depth else [goal]:
            if self._search_proof(path, part, description, attempt_count=2):
                continue
            is_false = self._search_counterexample(path, part, MODEL_LENGTHS[:1])
            if is_false or not self._search_proof(path, part, description):
                raise ProofError("\n".join(self._describe_failure(path, part, description)))

    def refute_goal(self, path: Path, goal: Term) -> None:
        location = path.call_stack[-1]
        if not self._controls.get(location):
            self._controls[location] = self._search_counterexample(path, goal)

    def _describe_failure(self, path: Path, goal: Term, description: str) -> Iterator[str]:
        yield f"Condition not proved: {description}"
        yield "Source (most recent call last):"
        yield from (f"  {format_location(location)}" for location in path.call_stack)
        if path.branches:
            yield "Branches:"
            yield from (f"  {outcome!s:5} at {format_location(x)}" for x, outcome in path.branches)
        if not self._search_counterexample(path, goal):
            yield f"No counterexample found with sequences of at most {MODEL_LENGTHS[-1]} items."
            return
        yield "Counterexample:"
        for name, (term, lengths) in path.choices.items():
            yield f"  {name.removesuffix('!1')} = {self._format_input(term, lengths)}"

    def _format_input(self, term: Term, lengths: tuple[Term, ...]) -> str:
        if not lengths:
            return self._solver.get_value(term)
        variable, length = term.operands[-len(lengths)], int(self._solver.get_value(lengths[0]))
        items = []
        for index in map(terms.create_constant, range(min(length, MODEL_LENGTHS[-1]))):
            item, *rest = (terms.substitute_variable(x, variable, index) for x in (term, *lengths))
            items.append(self._format_input(item, tuple(rest[1:])))
        return f"[{', '.join(items if len(items) >= length else [*items, '...'])}]"


def _execute_path(
    interpreter: Interpreter, harness: Callable[..., None], arguments: Mapping[str, object]
) -> None:
    """An uncaught exception or an unsupported construct is a failure, unless it is unreachable."""
    path = interpreter.path
    try:
        interpreter.call_function(harness, **arguments)
    except InfeasiblePathError:
        pass
    except RaiseTransfer as transfer:
        path.call_stack = transfer.call_stack
        path.prover.prove_goal(path, FALSE, f"no {type(transfer.exception).__name__}")
    except _PROGRAM_ERRORS as error:
        path.prover.prove_goal(path, FALSE, f"no {type(error).__name__} ({error})")
