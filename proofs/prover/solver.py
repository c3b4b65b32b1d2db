"""Satisfiability queries to Z3.

Omitting a constraint only adds models. So UNSAT is accepted from any encoding, and SAT only from an
encoding that omits none.
"""

from collections.abc import Iterable
from enum import Enum
from functools import cache, partial
from itertools import product, starmap
from typing import Literal, NamedTuple, get_args

import z3

from proofs.prover.encoding import Encoder, Encoding, Z3Term
from proofs.prover.terms import Term


class Status(Enum):
    SAT = "sat"
    UNSAT = "unsat"
    UNKNOWN = "unknown"


RESOURCE_LIMITS = (20_000, 400_000, 4_000_000)
"""Successive limits in Z3's resource units, which do not depend on the machine or its load."""

SOLVER_TIMEOUT_MS = 600_000
"""Stops work that Z3 does not count as resources. No query of a valid proof approaches it."""


NonlinearProcedure = Literal["smt", "nlsat"]


class Strategy(NamedTuple):
    """One attempt. `nlsat` relaxes the integers to reals, and `linear` does not expand products."""

    resource_limit: int
    is_expanded: bool
    procedure: NonlinearProcedure | Literal["linear"]


class Query(NamedTuple):
    """The `assertions` of one encoding, and their `status`."""

    status: Status
    assertions: list[Z3Term]
    logic: str

    def format_smtlib(self) -> str:
        """Return the query as an SMT-LIB script."""
        solver = z3.SimpleSolver(self.assertions[0].ctx)
        solver.add(*self.assertions)
        return f"(set-logic {self.logic})\n{solver.sexpr()}(check-sat)\n"


class Solver:
    """Z3 in a separate context, so that no result depends on the order of the theorems."""

    def __init__(self, resource_limits: Iterable[int] = RESOURCE_LIMITS) -> None:
        self._context = z3.Context()
        self._resource_limits = tuple(resource_limits)
        self._get_encoder = cache(partial(Encoder, self._context))

    def solve_formulas(self, formulas: Iterable[Term], expected: Status) -> Query:
        """Return the first query that decides the conjunction of `formulas`, or else the last.

        SAT holds to the width of the enclosures. `expected` only skips unproductive encodings.
        """
        formulas = tuple(formulas)
        for strategy in self._list_strategies(expected):
            encoder = self._get_encoder(strategy.procedure == "nlsat", expected is Status.SAT)
            encoding = encoder.encode_formulas(formulas, strategy.is_expanded)
            if (status := self._run_solver(encoding, strategy)) is not Status.UNKNOWN:
                break
        logic = "QF_NRA" if strategy.procedure == "nlsat" else "QF_NIRA"
        return Query(status, encoding.assertions, logic)

    def _list_strategies(self, expected: Status) -> list[Strategy]:
        limits, procedures = self._resource_limits, get_args(NonlinearProcedure)
        if expected is Status.SAT:
            return [*starmap(Strategy, product(limits, [True], procedures))]
        nonlinear = starmap(Strategy, product(limits, [False, True], procedures))
        return [Strategy(limits[0], False, "linear"), *nonlinear]

    def _run_solver(self, encoding: Encoding, strategy: Strategy) -> Status:
        if strategy.procedure == "nlsat":
            solver = z3.Tactic("qfnra-nlsat", self._context).solver()
        else:
            solver = z3.SimpleSolver(self._context)
            solver.set("arith.nl", strategy.procedure != "linear")
        solver.set(rlimit=strategy.resource_limit, timeout=SOLVER_TIMEOUT_MS, ctrl_c=False)
        for assertion in encoding.assertions:  # `solver.add` is slower, as it coerces each one.
            z3.Z3_solver_assert(self._context.ref(), solver.solver, assertion.as_ast())
        result = solver.check()
        if result == z3.unsat:
            return Status.UNSAT
        if result == z3.sat and encoding.is_exact:
            model = solver.model()
            values = (model.eval(x, model_completion=True) for x in encoding.integer_variables)
            if all(z3.is_rational_value(x) and x.denominator_as_long() == 1 for x in values):
                return Status.SAT
        return Status.UNKNOWN
