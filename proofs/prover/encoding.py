"""Translate terms into polynomial constraints, which Z3 decides.

Each root, quotient, logarithm, expectation or sequence entry becomes a variable, with side
constraints that are true of it. Outside a function's domain they do not determine the variable.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from typing import Any, NamedTuple

import z3

from proofs.prover.intervals import compute_enclosure
from proofs.prover.terms import Term

type Z3Term = Any


class Encoding(NamedTuple):
    assertions: list[Z3Term]
    integer_variables: list[Z3Term]
    is_exact: bool
    """Whether a model with integral `integer_variables` is a model of the formulas."""


@dataclass(eq=False)
class Node:
    """The translation of a term. The `definitions` are omitted from a query unless needed."""

    value: Z3Term
    operands: list[Node] = field(default_factory=list)
    constraints: list[Z3Term] = field(default_factory=list)
    definitions: list[Z3Term] = field(default_factory=list)
    variable_term: Term | None = None
    """The term that `value` replaces, if `value` is a variable."""


class Encoder:
    """Translates each term once.

    With `relaxes_integers`, integers are encoded as reals. With `collapses_numbers`, a term with no
    free symbol is one variable, of which only its enclosure is known.
    """

    def __init__(
        self, context: z3.Context, relaxes_integers: bool, collapses_numbers: bool
    ) -> None:
        self._collapses_numbers = collapses_numbers
        self._context = context
        self._relaxes_integers = relaxes_integers
        self._variables: dict[object, tuple[Node, list[Z3Term]]] = {}
        self._translate_term = cache(self._build_node)
        self._get_congruence = cache(self._build_congruence)

    def encode_formulas(self, formulas: Iterable[Term], is_expanded: bool) -> Encoding:
        """Encode `formulas`. With `is_expanded`, define the roots and the opaque terms."""
        roots = [self._translate_term(formula) for formula in formulas]
        nodes: dict[Node, None] = {}

        def visit_node(node: Node) -> None:
            if node not in nodes:
                for operand in node.operands:
                    visit_node(operand)
                nodes[node] = None

        for root in roots:
            visit_node(root)
        assertions = [root.value for root in roots]
        for node in nodes:
            assertions += node.constraints + node.definitions if is_expanded else node.constraints
        variables = {node: node.variable_term for node in nodes if node.variable_term is not None}
        entries = [(node, x.label) for node, x in variables.items() if x.operation == "entry"]
        assertions += [
            self._get_congruence(left, right)
            for (left, left_sequence), (right, right_sequence) in combinations(entries, 2)
            if left_sequence is right_sequence
        ]
        is_exact = (is_expanded or not any(node.definitions for node in nodes)) and all(
            x.is_number for x in variables.values() if x.operation in ("log", "exp2")
        )
        integers = [node.value for node, x in variables.items() if x.sort == "integer"]
        return Encoding(assertions, integers, is_exact)

    def _build_node(self, term: Term) -> Node:
        if term.is_number:
            low, high = compute_enclosure(term)
            if low == high:
                return Node(self._make_constant(low))
            if self._collapses_numbers:
                variable = z3.FreshReal("c", self._context)
                return Node(variable, constraints=self._list_bounds(term, variable))
        operands = [self._translate_term(operand) for operand in term.operands]
        match term.operation, [operand.value for operand in operands]:
            case "+", [x, y]:
                return Node(x + y, operands)
            case "*", [x, y]:
                return Node(x * y, operands)
            case "<=", [x, y]:
                if self._relaxes_integers and all(o.sort == "integer" for o in term.operands):
                    return Node(x <= y, operands, [z3.Or(x <= y, x >= y + 1)])
                return Node(x <= y, operands)
            case "not", [x]:
                return Node(z3.Not(x), operands)
            case "and", []:
                return Node(z3.BoolVal(True, self._context))
            case "and", conjuncts:
                return Node(z3.And(*conjuncts), operands)
            case "max", [x, y]:
                return Node(z3.If(x <= y, y, x), operands)
            case "if", [condition, then, otherwise]:
                return Node(z3.If(condition, then, otherwise), operands)
        return self._get_variable(term, operands)

    def _get_variable(self, term: Term, operands: list[Node]) -> Node:
        """Return the variable for `term`, which all terms of the same normal form share."""
        normal_forms = [z3.simplify(x.value, som=True, sort_sums=True) for x in operands]
        key = (term.operation, term.label, term.sort, *(x.get_id() for x in normal_forms))
        if key not in self._variables:
            name = f"v{len(self._variables)}"
            if term.sort == "integer" and not self._relaxes_integers:
                variable = z3.ToReal(z3.Int(name, self._context))
            else:
                variable = z3.Real(name, self._context)
            # An expectation does not depend on the values that its operand takes on one path.
            dependencies = [] if term.operation == "expectation" else operands
            node = Node(variable, dependencies, variable_term=term)
            self._constrain_variable(node, term, normal_forms)
            self._variables[key] = (node, normal_forms)  # Z3 reuses the id of a freed term.
        return self._variables[key][0]

    def _constrain_variable(self, node: Node, term: Term, operands: list[Z3Term]) -> None:
        v = node.value
        if term.is_number:
            node.constraints += self._list_bounds(term, v)
        match term.operation, operands:
            case "inverse", [x]:
                node.constraints += [z3.Implies(x != 0, v * x == 1)]
            case "//", [x, y]:
                node.constraints += [z3.Implies(y > 0, z3.And(v * y <= x, x <= v * y + y - 1))]
            case "ceil", [x]:
                node.constraints += [x <= v, v < x + 1]
            case "sqrt", [x]:
                node.constraints += [v >= 0]
                node.definitions += [z3.Implies(x >= 0, v * v == x)]
            case "opaque", [x]:
                node.definitions += [v == x]

    def _list_bounds(self, number: Term, variable: Z3Term) -> list[Z3Term]:
        low, high = compute_enclosure(number)
        return [self._make_constant(low) <= variable, variable <= self._make_constant(high)]

    def _build_congruence(self, left: Node, right: Node) -> Z3Term:
        """Return the constraint that equal indices of one sequence give equal entries."""
        pairs = zip(left.operands, right.operands, strict=True)
        return z3.Implies(
            z3.And(*(i.value == j.value for i, j in pairs)), left.value == right.value
        )

    def _make_constant(self, value: object) -> Z3Term:
        return z3.RealVal(str(value), self._context)
