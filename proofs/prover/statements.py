"""Theorems, definitions and assumptions, and the check of a theorem's steps with Z3."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import override

from proofs.prover.evidence import Condition, Evidence, Kind, VerificationError
from proofs.prover.solver import RESOURCE_LIMITS, Query, Solver, Status
from proofs.prover.tactics import Proof, Step
from proofs.prover.terms import (
    Integer,
    Operand,
    Real,
    Sort,
    Term,
    apply_operation,
    coerce_to_sort,
    conjoin,
)

SORTS: dict[object, Sort] = {Integer: "integer", Real: "real"}


@dataclass(frozen=True, eq=False)
class Statement(Evidence):
    """A theorem, a definition or an assumption, about all values of its parameters."""

    dependencies: tuple[Evidence, ...] = ()

    def instantiate_proof(self, *values: Operand) -> Proof:
        """Return the hypotheses and the conclusions for `values`."""
        proof = Proof(statement_only=True)
        sorts = self._get_parameter_sorts().values()
        self.function(proof, *map(coerce_to_sort, values, sorts, strict=True))
        return proof

    def build_proof(self) -> Proof:
        """Return the complete proof, for unconstrained parameters."""
        proof = Proof()
        parameters = self._get_parameter_sorts().items()
        self.function(
            proof, *(apply_operation("parameter", sort, label=name) for name, sort in parameters)
        )
        return proof

    @override
    def get_dependencies(self) -> tuple[Evidence, ...]:
        return (*self.dependencies, *self.build_proof().lemmas)

    @override
    def check(self, resource_limits: Iterable[int] = RESOURCE_LIMITS) -> None:
        proof = self.build_proof()
        if self.kind is Kind.THEOREM:
            if not proof.conclusions:
                raise VerificationError("the theorem has no conclusion")
            solver = Solver(resource_limits)
            for step in proof.steps:
                _prove_step(solver, step)
            _refute_negative_control(solver, proof)

    @override
    def export_conditions(self) -> Iterator[Condition]:
        if self.kind is Kind.THEOREM:
            solver = Solver()
            for number, step in enumerate(self.build_proof().steps, 1):
                name = f"{self.name}, step {number} ({step.source_location})"
                yield Condition(name, _prove_step(solver, step).format_smtlib())

    def _get_parameter_sorts(self) -> dict[str, Sort]:
        _, *parameters = inspect.signature(self.function).parameters.values()
        return {parameter.name: SORTS[parameter.annotation] for parameter in parameters}


type ProofFunction = Callable[..., None]


def theorem(function: ProofFunction) -> Statement:
    """Declare a statement that Z3 proves."""
    return Statement(function, Kind.THEOREM)


def definition(*dependencies: Evidence) -> Callable[[ProofFunction], Statement]:
    """Declare the meaning of a symbol. `dependencies` show that it is well defined."""
    return lambda function: Statement(function, Kind.DEFINITION, dependencies=dependencies)


def assumption(name: str, *dependencies: Evidence) -> Callable[[ProofFunction], Statement]:
    """Declare a cited theorem or a probabilistic step. Dependent verdicts list its `name`."""
    return lambda function: Statement(function, Kind.ASSUMPTION, name, dependencies)


def _refute_negative_control(solver: Solver, proof: Proof) -> None:
    if proof.negative_control is None:
        raise VerificationError("the theorem has no negative control")
    control, example = proof.negative_control
    hypotheses = conjoin(*proof.hypotheses).substitute_values(example)
    _require_status(solver, Status.SAT, [hypotheses], "the hypotheses are unsatisfiable")
    for step in proof.quantified_steps:
        formulas = [hypotheses, step.substitute_values(example)]
        _require_status(solver, Status.SAT, formulas, "an induction or an integral is vacuous")
    formulas = [hypotheses, conjoin(*proof.facts, ~control).substitute_values(example)]
    _require_status(solver, Status.SAT, formulas, "the negative control was not refuted")


def _prove_step(solver: Solver, step: Step) -> Query:
    message = f"the step at {step.source_location} does not follow"
    return _require_status(solver, Status.UNSAT, (*step.facts, ~step.goal), message)


def _require_status(
    solver: Solver, expected: Status, formulas: Iterable[Term], message: str
) -> Query:
    query = solver.solve_formulas(formulas, expected)
    if query.status is Status.UNKNOWN:
        raise VerificationError(f"Z3 could not rule out that {message}")
    if query.status is not expected:
        raise VerificationError(message)
    return query
