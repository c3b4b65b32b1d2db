"""Terms of first-order arithmetic. They are interned, so structural equality is identity.

Each constructor folds constants and normalises polynomials. A quantifier ranges over [0, length).
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from fractions import Fraction
from functools import cache, reduce
from itertools import count
from typing import Any, Literal, NoReturn
from zlib import crc32

type Operator = Literal[
    "constant", "variable", "apply", "sum", "product", "to_real", "if",
    "is_nonpositive", "is_zero", "not", "and", "forall",
]  # fmt: skip
type Coefficient = int | Fraction


class Sort(Enum):
    BOOLEAN = "Bool"
    INTEGER = "Int"
    REAL = "Real"


@dataclass(frozen=True, eq=False, slots=True)
class Term:
    operator: Operator
    sort: Sort
    operands: tuple[Term, ...]
    payload: Any
    """A constant's value, a variable's or a function's name, or the coefficients of a sum."""
    digest: int
    """A hash that is the same in every process. It orders the operands of sums and products."""
    free_variables: frozenset[str]
    quantifier_depth: int
    """Exceeds the number of each bound variable in the term. It is 0 if there is none."""

    def __bool__(self) -> NoReturn:
        raise TypeError("a symbolic term has no truth value")


@cache
def _intern_term(operator: Operator, sort: Sort, operands: tuple[Term, ...], payload: Any) -> Term:
    payload_digest = crc32(payload.encode()) if isinstance(payload, str) else hash(payload)
    digest = hash((crc32(operator.encode()), payload_digest, *(x.digest for x in operands)))
    variables = frozenset[str]().union(*(x.free_variables for x in operands))
    depth = max((x.quantifier_depth for x in operands), default=0)
    if operator == "variable":
        variables = frozenset([payload])
    elif operator == "forall":
        name = operands[0].payload
        variables, depth = variables - {name}, max(depth, int(name.removeprefix("bound!")) + 1)
    return Term(operator, sort, operands, payload, digest, variables, depth)


def create_constant(value: bool | Coefficient) -> Term:
    sort = {bool: Sort.BOOLEAN, int: Sort.INTEGER, Fraction: Sort.REAL}[type(value)]
    return _intern_term("constant", sort, (), value)


TRUE, FALSE, ZERO, ONE = map(create_constant, (True, False, 0, 1))
REAL_ZERO, REAL_ONE = create_constant(Fraction(0)), create_constant(Fraction(1))


def create_variable(name: str) -> Term:
    """Return an integer variable, which `substitute_variable` can replace."""
    return _intern_term("variable", Sort.INTEGER, (), name)


def apply_function(name: str, sort: Sort, *arguments: Term) -> Term:
    """Apply an uninterpreted function. With no `arguments`, it is an unknown constant."""
    return _intern_term("apply", sort, arguments, name)


def get_monomials(term: Term) -> dict[Term, Coefficient]:
    """Return the coefficient of each monomial in `term`. The constant monomial is 1."""
    if term.operator == "constant":
        return {ONE if term.sort is Sort.INTEGER else REAL_ONE: term.payload}
    if term.operator == "sum":
        return dict(zip(term.operands, term.payload, strict=True))
    return {term: 1}


def combine_terms(sort: Sort, summands: Iterable[tuple[Term, Coefficient]]) -> Term:
    """Return the linear combination of `summands`, which are (term, coefficient) pairs."""
    totals: dict[Term, Coefficient] = {}
    for term, factor in summands:
        for monomial, coefficient in get_monomials(term).items():
            totals[monomial] = totals.get(monomial, 0) + factor * coefficient
    monomials = sorted((x for x in totals if totals[x]), key=lambda x: x.digest)
    if all(x.operator == "constant" for x in monomials):
        value = sum(totals.values())
        return create_constant(Fraction(value) if sort is Sort.REAL else value)
    if len(monomials) == 1 and totals[monomials[0]] == 1:
        return monomials[0]
    return _intern_term("sum", sort, tuple(monomials), tuple(totals[x] for x in monomials))


@cache
def add_terms(left: Term, right: Term) -> Term:
    return combine_terms(left.sort, [(left, 1), (right, 1)])


@cache
def subtract_terms(left: Term, right: Term) -> Term:
    return combine_terms(left.sort, [(left, 1), (right, -1)])


@cache
def multiply_terms(left: Term, right: Term) -> Term:
    """Return the product, expanded. A product of two non-constant reals is uninterpreted."""
    for constant, other in ((left, right), (right, left)):
        if constant.operator == "constant":
            return combine_terms(left.sort, [(other, constant.payload)])
    if left.sort is Sort.REAL:
        return apply_function("multiply", Sort.REAL, left, right)
    summands = (
        (_multiply_monomials(x, y), a * b)
        for x, a in get_monomials(left).items()
        for y, b in get_monomials(right).items()
    )
    return combine_terms(Sort.INTEGER, summands)


def _multiply_monomials(left: Term, right: Term) -> Term:
    if left is ONE or right is ONE:
        return right if left is ONE else left
    factors = [f for x in (left, right) for f in (x.operands if x.operator == "product" else [x])]
    factors.sort(key=lambda x: x.digest)
    return _intern_term("product", Sort.INTEGER, tuple(factors), None)


def convert_to_real(term: Term) -> Term:
    if term.operator == "constant":
        return create_constant(Fraction(term.payload))
    return _intern_term("to_real", Sort.REAL, (term,), None)


def _compare_with_zero(operator: Operator, term: Term) -> Term:
    if term.operator == "constant":
        return create_constant(term.payload == 0 if operator == "is_zero" else term.payload <= 0)
    return _intern_term(operator, Sort.BOOLEAN, (term,), None)


def is_at_most(left: Term, right: Term) -> Term:
    return _compare_with_zero("is_nonpositive", subtract_terms(left, right))


def is_less(left: Term, right: Term) -> Term:
    return negate_term(is_at_most(right, left))


def is_equal(left: Term, right: Term) -> Term:
    if left.sort is Sort.BOOLEAN:
        return select_term(left, right, negate_term(right))
    return _compare_with_zero("is_zero", subtract_terms(left, right))


def is_in_range(index: Term, length: Term) -> Term:
    return conjoin_terms(is_at_most(ZERO, index), is_less(index, length))


def negate_term(term: Term) -> Term:
    if term.operator == "constant":
        return create_constant(not term.payload)
    if term.operator == "not":
        return term.operands[0]
    return _intern_term("not", Sort.BOOLEAN, (term,), None)


def get_conjuncts(term: Term) -> tuple[Term, ...]:
    return term.operands if term.operator == "and" else (term,)


def conjoin_terms(*terms: Term) -> Term:
    conjuncts = dict.fromkeys(x for term in terms for x in get_conjuncts(term) if x is not TRUE)
    if FALSE in conjuncts or any(negate_term(x) in conjuncts for x in conjuncts):
        return FALSE
    if len(conjuncts) <= 1:
        return next(iter(conjuncts), TRUE)
    return _intern_term("and", Sort.BOOLEAN, tuple(conjuncts), None)


def disjoin_terms(*terms: Term) -> Term:
    return negate_term(conjoin_terms(*map(negate_term, terms)))


def create_implication(premise: Term, conclusion: Term) -> Term:
    return disjoin_terms(negate_term(premise), conclusion)


def select_term(condition: Term, if_true: Term, if_false: Term) -> Term:
    if condition is TRUE or if_true is if_false:
        return if_true
    if condition is FALSE:
        return if_false
    if if_true.sort is not Sort.BOOLEAN:
        return _intern_term("if", if_true.sort, (condition, if_true, if_false), None)
    if if_false is FALSE:
        return conjoin_terms(condition, if_true)
    return conjoin_terms(create_implication(condition, if_true), disjoin_terms(condition, if_false))


_VARIABLE_NUMBERS = count()


def quantify_universally(length: Term, get_body: Callable[[Term], Term]) -> Term:
    """Return: `get_body(index)` holds for each index in [0, `length`)."""
    placeholder = create_variable(f"placeholder!{next(_VARIABLE_NUMBERS)}")
    body = get_body(placeholder)
    # A name that depends only on the depth makes formulas equal up to renaming identical.
    variable = create_variable(f"bound!{body.quantifier_depth}")
    return _bind_variable(variable, length, substitute_variable(body, placeholder, variable))


def quantify_existentially(length: Term, get_body: Callable[[Term], Term]) -> Term:
    return negate_term(quantify_universally(length, lambda index: negate_term(get_body(index))))


def _bind_variable(variable: Term, length: Term, body: Term) -> Term:
    if variable.payload not in body.free_variables:
        return disjoin_terms(is_at_most(length, ZERO), body)
    return _intern_term("forall", Sort.BOOLEAN, (variable, length, body), None)


@cache
def substitute_variable(term: Term, variable: Term, replacement: Term) -> Term:
    """Replace the free occurrences of `variable`. No binder in `term` may occur free in
    `replacement`."""
    if variable.payload not in term.free_variables:
        return term
    operands = [substitute_variable(x, variable, replacement) for x in term.operands]
    match term.operator:
        case "variable":
            return replacement
        case "sum":
            return combine_terms(term.sort, zip(operands, term.payload, strict=True))
        case "product":
            return reduce(multiply_terms, operands)
        case "is_nonpositive" | "is_zero":
            return _compare_with_zero(term.operator, *operands)
        case "apply":
            return apply_function(term.payload, term.sort, *operands)
    return _CONSTRUCTORS[term.operator](*operands)


_CONSTRUCTORS: dict[Operator, Callable[..., Term]] = {
    "to_real": convert_to_real,
    "if": select_term,
    "not": negate_term,
    "and": conjoin_terms,
    "forall": _bind_variable,
}
