"""Formulas over the integers and the reals, built with Python's operators.

A term can replace an int, so the reference's branch-free arithmetic can be evaluated on
symbols. A branch on a term raises TypeError, so that no path is skipped.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, cached_property
from itertools import pairwise
from typing import Literal, NoReturn, override

type Sort = Literal["boolean", "integer", "real"]
type Label = Fraction | str | Sequence | None
type Operand = Term | int | Fraction


@dataclass(frozen=True, eq=False)
class Term:
    """An operation on other terms. `label` is a number's value, a symbol's name or a `Sequence`."""

    operation: str
    sort: Sort
    operands: tuple[Term, ...] = ()
    label: Label = None

    def __bool__(self) -> NoReturn:
        raise TypeError("a formula is not a Python condition: use &, |, ~ or select_if")

    __hash__ = object.__hash__

    def __add__(self, other: Operand) -> Term:
        return _apply_arithmetic("+", self, other)

    def __mul__(self, other: Operand) -> Term:
        return _apply_arithmetic("*", self, other)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Term:
        return self * -1

    def __sub__(self, other: Operand) -> Term:
        return self + -make_term(other)

    def __rsub__(self, other: Operand) -> Term:
        return -self + other

    def __truediv__(self, other: Operand) -> Term:
        if isinstance(other, Term):
            return self * apply_operation("inverse", "real", other)
        return self * (1 / Fraction(other))

    def __rtruediv__(self, other: Operand) -> Term:
        return make_term(other) / self

    def __floordiv__(self, other: Operand) -> Term:
        return apply_operation(
            "//", "integer", coerce_to_sort(self, "integer"), coerce_to_sort(other, "integer")
        )

    def __mod__(self, other: Operand) -> Term:
        return self - self // other * other

    def __pow__(self, other: Operand) -> Term:
        """An integer power is a product. Any other is 2^(y·log x), which needs x > 0."""
        if isinstance(other, int) and other >= 1:
            return self if other == 1 else self * self ** (other - 1)
        return exp2(log(self) * other)

    def __lshift__(self, other: Operand) -> Term:
        return self * exp2(other)

    def __le__(self, other: Operand) -> Term:
        return apply_operation("<=", "boolean", _convert_to_number(self), _convert_to_number(other))

    def __ge__(self, other: Operand) -> Term:
        return make_term(other).__le__(self)

    def __lt__(self, other: Operand) -> Term:
        return ~(self >= other)

    def __gt__(self, other: Operand) -> Term:
        return ~(self <= other)

    @override
    def __eq__(self, other: Operand) -> Term:  # type: ignore[override]
        if self.sort == make_term(other).sort == "boolean":
            other = make_term(other)
            return make_implication(self, other) & make_implication(other, self)
        return (self <= other) & (self >= other)

    @override
    def __ne__(self, other: Operand) -> Term:  # type: ignore[override]
        return ~(self == other)

    def __and__(self, other: Term) -> Term:
        return conjoin(self, other)

    def __or__(self, other: Term) -> Term:
        return ~conjoin(~self, ~other)

    def __invert__(self) -> Term:
        return apply_operation("not", "boolean", self)

    @cached_property
    def is_number(self) -> bool:
        """Whether this is a numeric term with no free symbol."""
        unknown = self.sort == "boolean" or isinstance(self.label, str | Sequence)
        return not unknown and all(operand.is_number for operand in self.operands)

    @cached_property
    def is_random(self) -> bool:
        """Whether the value of this term depends on the outcome of a random experiment."""
        if isinstance(self.label, Sequence) and self.label.is_random:
            return True
        return self.operation != "expectation" and any(x.is_random for x in self.operands)

    def iterate_subterms(self) -> Iterator[Term]:
        """Yield this term and each of its distinct subterms."""
        pending, visited = [self], {self}
        while pending:
            yield (value := pending.pop())
            operands = [x for x in dict.fromkeys(value.operands) if x not in visited]
            visited.update(operands)
            pending += operands

    def substitute_values(self, values: Mapping[str, Operand]) -> Term:
        """Return this term, with `values` for the symbols of those names."""

        @cache
        def substitute_term(value: Term) -> Term:
            if isinstance(value.label, str) and value.label in values:
                return coerce_to_sort(values[value.label], value.sort)
            operands = map(substitute_term, value.operands)
            return apply_operation(value.operation, value.sort, *operands, label=value.label)

        return substitute_term(self)


type Integer = Term
"""As the type of a theorem's parameter: the theorem is about every integer."""

type Real = Term
"""As the type of a theorem's parameter: the theorem is about every real number."""


@dataclass(frozen=True, eq=False)
class Sequence:
    """An indexed family of unknown numbers, or of bounded random variables if `is_random`."""

    name: str
    sort: Sort = "real"
    is_random: bool = False

    def __call__(self, *indices: Operand) -> Term:
        return apply_operation("entry", self.sort, *indices, label=self)


@dataclass(frozen=True, eq=False, kw_only=True)
class Sum(Sequence):
    """Partial sums: entry (…, n) is the sum of `summand(…, i)` for `first` ≤ i < n."""

    summand: Callable[..., Term]
    first: int = 0

    def get_recurrence(self, *indices: Term) -> Term:
        """The sum starts at zero, and the entry after `indices` has one more summand."""
        *outer, n = indices
        summand = self.summand(*indices)
        if summand.is_random and not self(*indices).is_random:
            raise TypeError(f"the sum {self.name!r} has a random summand, but is_random=False")
        step = self(*outer, n + 1) == self(*indices) + summand
        return (self(*outer, self.first) == 0) & step


def make_term(value: Operand) -> Term:
    """Return `value` as a term. A fractional float is rejected, because it is inexact."""
    if isinstance(value, Term):
        return value
    if isinstance(value, bool) or not (isinstance(value, Fraction) or value.is_integer()):
        raise TypeError(f"a formula takes ints and Fractions, not {value!r}")
    sort: Sort = "integer" if value.is_integer() else "real"
    return apply_operation("number", sort, label=Fraction(value))


def coerce_to_sort(value: Operand, sort: Sort) -> Term:
    """Return `value` as a term, if it can replace a symbol of `sort`."""
    if make_term(value).sort not in (sort, "integer"):
        raise TypeError(f"expected a term of sort {sort}, not {make_term(value).sort}")
    return make_term(value)


def make_symbol(name: str, sort: Sort) -> Term:
    """Return a constant that all proofs share, such as K."""
    return apply_operation("symbol", sort, label=name)


def make_opaque(value: Term) -> Term:
    """Return `value` as one variable, whose definition the solver expands only if necessary."""
    return apply_operation("opaque", value.sort, value)


def conjoin(*formulas: Term) -> Term:
    return apply_operation("and", "boolean", *formulas)


def make_implication(premise: Term, consequence: Term) -> Term:
    return ~premise | consequence


def is_ascending(*values: Operand) -> Term:
    """a ≤ b ≤ c ≤ …"""
    return conjoin(*(make_term(low) <= high for low, high in pairwise(values)))


def select_if(condition: Term, then: Operand, otherwise: Operand) -> Term:
    is_integer = make_term(then).sort == make_term(otherwise).sort == "integer"
    return apply_operation("if", "integer" if is_integer else "real", condition, then, otherwise)


def take_maximum(x: Operand, y: Operand) -> Term:
    return _apply_arithmetic("max", x, y)


def take_minimum(x: Operand, y: Operand) -> Term:
    return -take_maximum(-x, -y)


def ceil(x: Operand) -> Term:
    return apply_operation("ceil", "integer", x)


def sqrt(x: Operand) -> Term:
    return apply_operation("sqrt", "real", x)


def log(x: Operand) -> Term:
    """To base 2, as in the paper."""
    return apply_operation("log", "real", x)


def ln(x: Operand) -> Term:
    return log(x) / log(E)


def exp2(x: Operand) -> Term:
    return apply_operation("exp2", "real", x)


def exp(x: Operand) -> Term:
    return exp2(log(E) * x)


def apply_operation(operation: str, sort: Sort, *operands: Operand, label: Label = None) -> Term:
    """Return the unique term with these fields. Equal terms are one object, and share caches."""
    return _intern_term(operation, sort, tuple(map(make_term, operands)), label)


_intern_term = cache(Term)


def _convert_to_number(value: Operand) -> Term:
    """Convert a boolean to 1 or 0, as Python does."""
    value = make_term(value)
    return select_if(value, 1, 0) if value.sort == "boolean" else value


def _apply_arithmetic(operation: str, left: Operand, right: Operand) -> Term:
    x, y = _convert_to_number(left), _convert_to_number(right)
    return apply_operation(operation, "integer" if x.sort == y.sort == "integer" else "real", x, y)


E = apply_operation("e", "real")
PI = apply_operation("pi", "real")
