"""Certified enclosures of terms that have no symbols, and conversion to and from sympy."""

import math
import operator
from fractions import Fraction
from functools import cache, reduce
from typing import Any, NamedTuple

import sympy
from mpmath.ctx_iv import MPIntervalContext
from mpmath.libmp import to_rational

from proofs.prover.terms import E, Term, ln, make_symbol, make_term

type Expression = Any
"""A sympy expression. sympy publishes no types."""

_intervals = MPIntervalContext()
_intervals.prec = 96


class Enclosure(NamedTuple):
    """Rational bounds on a value: every operation rounds outward."""

    low: Fraction
    high: Fraction


@cache
def compute_enclosure(value: Term) -> Enclosure:
    """Return the enclosure of a term with no free symbol. Rational arithmetic is exact."""
    operands = [compute_enclosure(operand) for operand in value.operands]
    match value.operation, operands:
        case "number", []:
            assert isinstance(value.label, Fraction)
            return Enclosure(value.label, value.label)
        case "e", []:
            return _convert_to_enclosure(+_intervals.e)
        case "pi", []:
            return _convert_to_enclosure(+_intervals.pi)
        case "opaque", [x]:
            return x
        case "+", [x, y]:
            return Enclosure(x.low + y.low, x.high + y.high)
        case "*", [x, y]:
            return _build_hull(*(a * b for a in x for b in y))
        case "inverse", [x] if x.low * x.high > 0:
            return _build_hull(1 / x.low, 1 / x.high)
        case "//", [x, y] if y.low * y.high > 0:
            return _build_hull(*(a // b for a in x for b in y))
        case "max", [x, y]:
            return Enclosure(max(x.low, y.low), max(x.high, y.high))
        case "ceil", [x]:
            return _build_hull(*map(math.ceil, x))
        case "sqrt", [x] if x.low >= 0:
            return _convert_to_enclosure(_intervals.sqrt(_convert_to_interval(x)))
        case "log", [x] if x.low > 0:
            power = x.low.numerator.bit_length() - x.low.denominator.bit_length()
            if x.low == x.high == Fraction(2) ** power:
                return _build_hull(power)
            return _convert_to_enclosure(_intervals.ln(_convert_to_interval(x)) / _intervals.ln2)
        case "exp2", [x]:
            if x.low == x.high and x.low.is_integer():
                return _build_hull(Fraction(2) ** int(x.low))
            return _convert_to_enclosure(_intervals.exp(_convert_to_interval(x) * _intervals.ln2))
    raise ArithmeticError(f"{value.operation} has no value at {[float(x.low) for x in operands]}")


def format_certified(value: Term, decimal_count: int) -> str:
    """Round `value` to `decimal_count` decimals, on which both ends of its enclosure must agree."""
    low, high = (f"{end:.{decimal_count}f}" for end in compute_enclosure(value))
    if low != high:
        raise ArithmeticError(f"the enclosure rounds to both {low} and {high}")
    return low


def convert_to_sympy(value: Term) -> Expression:
    """Return `value` as a sympy expression in which every symbol is positive."""
    match value.operation, [convert_to_sympy(operand) for operand in value.operands]:
        case "number", []:
            return sympy.Rational(value.label)
        case "symbol" | "parameter", []:
            return sympy.Symbol(value.label, positive=True)
        case "e", []:
            return sympy.E
        case "pi", []:
            return sympy.pi
        case "opaque", [x]:
            return x
        case "+", [x, y]:
            return x + y
        case "*", [x, y]:
            return x * y
        case "inverse", [x]:
            return 1 / x
        case "sqrt", [x]:
            return sympy.sqrt(x)
        case "log", [x]:
            return sympy.log(x) / sympy.log(2)
        case "exp2", [x]:
            return sympy.exp(x * sympy.log(2))
    raise TypeError(f"cannot convert the operation {value.operation!r} to sympy")


def convert_from_sympy(value: Expression) -> Term:
    """Return the sympy expression `value` as a term."""
    if value.is_Rational:
        return make_term(Fraction(value.p, value.q))
    if value.is_Symbol:
        return make_symbol(value.name, "real")
    if value is sympy.E:
        return E
    if value.is_Add or value.is_Mul:
        combine = operator.add if value.is_Add else operator.mul
        return reduce(combine, map(convert_from_sympy, value.args))
    if isinstance(value, sympy.log):
        return ln(convert_from_sympy(value.args[0]))
    base, exponent = value.as_base_exp()
    if not exponent.is_Integer or exponent == 1:
        raise TypeError(f"{value} cannot be written as a term")
    power = convert_from_sympy(base) ** abs(int(exponent))
    return power if exponent > 0 else 1 / power


def _build_hull(*values: Fraction | int) -> Enclosure:
    return Enclosure(Fraction(min(values)), Fraction(max(values)))


def _convert_to_interval(x: Enclosure) -> Any:
    low, high = (_intervals.mpf(end.numerator) / end.denominator for end in x)
    return _intervals.mpf([low.a, high.b])


def _convert_to_enclosure(interval: Any) -> Enclosure:
    if any(math.isinf(float(end)) for end in (interval.a, interval.b)):
        raise ArithmeticError("the enclosure overflows")
    return _build_hull(*(Fraction(*map(int, to_rational(end))) for end in interval._mpi_))
