"""Decide quantifier-free formulas with Z3, and export them as SMT-LIB.

Z3 has a resource limit and no timeout, so that machine load cannot change an answer.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any, Literal

import z3

from proofs.symbolic.terms import Coefficient, Sort, Term

type Answer = Literal["sat", "unsat", "unknown"]
type Ast = Any
"""A pointer of Z3's C API. Its Python wrappers take ten times as long to build a formula."""

Z3_RESOURCE_LIMIT = 2_000_000

_Z3_ANSWERS: dict[int, Answer] = {
    z3.Z3_L_TRUE: "sat",
    z3.Z3_L_FALSE: "unsat",
    z3.Z3_L_UNDEF: "unknown",
}


def _pack_array(asts: Sequence[Ast]) -> tuple[int, Any]:
    return len(asts), (z3.Ast * len(asts))(*asts)


class Z3Solver:
    """Z3 in its own context, so that its answers do not depend on other instances."""

    def __init__(self) -> None:
        context = z3.Context()
        self._solver, self._context = z3.SimpleSolver(context), context.ref()
        self._solver.set(rlimit=Z3_RESOURCE_LIMIT, ctrl_c=False)
        self._solver.push()
        self._sorts = {
            Sort.BOOLEAN: z3.BoolSort(context),
            Sort.INTEGER: z3.IntSort(context),
            Sort.REAL: z3.RealSort(context),
        }
        self._asts: dict[Term, Ast] = {}
        self._get_function = cache(self._create_function)
        self._get_numeral = cache(self._create_numeral)

    def check_formulas(self, formulas: Iterable[Term], assumptions: Sequence[Term] = ()) -> Answer:
        self._load_formulas(formulas)
        literals = _pack_array([*map(self._get_ast, assumptions)])
        result = z3.Z3_solver_check_assumptions(self._context, self._solver.solver, *literals)
        return _Z3_ANSWERS[result]

    def get_unsat_core(self, assumptions: Sequence[Term]) -> tuple[Term, ...]:
        """Return the `assumptions` that the last check, which must have been unsat, has used."""
        core = {literal.as_ast().value for literal in self._solver.unsat_core()}
        return tuple(x for x in assumptions if self._get_ast(x).value in core)

    def get_value(self, term: Term) -> str:
        """Return the value of `term` in the model of the last check, which must have been sat."""
        expression = z3.ExprRef(self._get_ast(term), self._solver.ctx)
        return str(self._solver.model().eval(expression, model_completion=True))

    def export_formulas(self, formulas: Iterable[Term]) -> str:
        """Return an SMT-LIB script that checks `formulas`."""
        solver = z3.SimpleSolver(self._solver.ctx)
        solver.add(*(z3.BoolRef(self._get_ast(formula), solver.ctx) for formula in formulas))
        return f"(set-logic QF_UFNIRA)\n{solver.sexpr()}(check-sat)\n"

    def _load_formulas(self, formulas: Iterable[Term]) -> None:
        self._solver.pop()
        self._solver.push()
        conjunction = self._build_ast(z3.Z3_mk_and, *_pack_array([*map(self._get_ast, formulas)]))
        z3.Z3_solver_assert(self._context, self._solver.solver, conjunction)

    def _build_ast(self, build: Callable[..., Ast], *arguments: object) -> Ast:
        """Call a constructor of the C API. The result lives as long as the context."""
        ast = build(self._context, *arguments)
        z3.Z3_inc_ref(self._context, ast)
        return ast

    def _create_numeral(self, value: Coefficient, sort: Sort) -> Ast:
        return self._build_ast(z3.Z3_mk_numeral, str(value), self._sorts[sort].ast)

    def _create_function(self, name: str, *sorts: Sort) -> Any:
        return z3.Function(name, *(self._sorts[sort] for sort in sorts))

    def _get_ast(self, term: Term) -> Ast:
        if term not in self._asts:
            self._asts[term] = self._translate_term(term)
        return self._asts[term]

    def _translate_term(self, term: Term) -> Ast:
        build = self._build_ast
        if term.operator == "forall":
            return build(z3.Z3_mk_fresh_const, "forall", self._sorts[term.sort].ast)
        operands = [*map(self._get_ast, term.operands)]
        match term.operator:
            case "constant" if term.sort is Sort.BOOLEAN:
                return build(z3.Z3_mk_true if term.payload else z3.Z3_mk_false)
            case "constant":
                return self._get_numeral(term.payload, term.sort)
            case "variable" | "apply":
                sorts = [x.sort for x in (*term.operands, term)]
                function = self._get_function(term.payload, *sorts)
                return build(z3.Z3_mk_app, function.ast, *_pack_array(operands))
            case "sum":
                for index, coefficient in enumerate(term.payload):
                    if coefficient != 1:
                        factors = self._get_numeral(coefficient, term.sort), operands[index]
                        operands[index] = build(z3.Z3_mk_mul, *_pack_array(factors))
                is_single = len(operands) == 1
                return operands[0] if is_single else build(z3.Z3_mk_add, *_pack_array(operands))
            case "is_nonpositive" | "is_zero":
                compare = z3.Z3_mk_eq if term.operator == "is_zero" else z3.Z3_mk_le
                return build(compare, *operands, self._get_numeral(0, term.operands[0].sort))
            case "product" | "and":
                combine = z3.Z3_mk_and if term.operator == "and" else z3.Z3_mk_mul
                return build(combine, *_pack_array(operands))
        constructors = {"to_real": z3.Z3_mk_int2real, "if": z3.Z3_mk_ite, "not": z3.Z3_mk_not}
        return build(constructors[term.operator], *operands)
