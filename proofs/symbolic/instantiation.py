"""Replace quantifiers by finitely many instances, so that every query is quantifier-free.

A solver sees a quantified subformula as a Boolean constant. Where it may be false, a Skolem
constant witnesses that. Where it may be true, it implies each of its instances.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from proofs.symbolic import terms
from proofs.symbolic.axioms import get_axiom
from proofs.symbolic.terms import TRUE, ZERO, Sort, Term

MAX_FORMULA_COUNT = 1_500
MAX_ROUND_COUNT = 2


class Occurrence(NamedTuple):
    """An application, or a quantifier that is outside all other quantifiers."""

    term: Term
    is_positive: bool = True


class Trigger(NamedTuple):
    """A quantifier's body has `variable + offset` as argument `argument_index` of `function`.

    If `function` is None, the body has the equation `variable + offset == 0`.
    """

    function: str | None
    argument_index: int
    offset: Term


@cache
def find_occurrences(term: Term, is_positive: bool = True) -> tuple[Occurrence, ...]:
    if term.operator == "forall":
        return (Occurrence(term, is_positive),)
    polarities = {"and": [is_positive], "not": [not is_positive]}.get(term.operator, [True, False])
    found = [o for x in term.operands for p in polarities for o in find_occurrences(x, p)]
    return tuple(dict.fromkeys([*found, Occurrence(term)] if term.operator == "apply" else found))


@cache
def _find_triggers(term: Term, variable: Term) -> tuple[Trigger, ...]:
    if variable.payload not in term.free_variables:
        return ()
    triggers = [t for operand in term.operands for t in _find_triggers(operand, variable)]
    arguments = term.operands if term.operator in ("apply", "is_zero") else ()
    for index, argument in enumerate(arguments):
        if sign := terms.get_monomials(argument).get(variable):
            offset = terms.combine_terms(Sort.INTEGER, [(argument, sign), (variable, -1)])
            if not any(name.startswith("bound!") for name in offset.free_variables):
                triggers.append(Trigger(term.payload, index, offset))
    return tuple(dict.fromkeys(triggers))


@cache
def _evaluate_body(quantifier: Term, index: Term) -> Term:
    variable, length, body = quantifier.operands
    instance = terms.substitute_variable(body, variable, index)
    return terms.create_implication(terms.is_in_range(index, length), instance)


@cache
def _create_instance(quantifier: Term, index: Term) -> Term:
    return terms.create_implication(quantifier, _evaluate_body(quantifier, index))


class _Grounding:
    """A growing set of formulas, with the axioms and Skolem constants that they need."""

    def __init__(self, formulas: Sequence[Term]) -> None:
        self.formulas = dict.fromkeys([TRUE, *formulas])
        self.input_count = len(self.formulas)
        self.universals: list[Term] = []
        self.applications: dict[str, list[Term]] = {}
        self.witnesses: dict[Term, list[Term]] = {}
        self._seen: set[Occurrence] = set()
        self._witness_count = 0
        for formula in formulas:
            self._search_formula(formula)

    def add_formula(self, formula: Term) -> None:
        if formula not in self.formulas:
            self.formulas[formula] = None
            self._search_formula(formula)

    def _search_formula(self, formula: Term) -> None:
        for occurrence in find_occurrences(formula):
            if occurrence not in self._seen:
                self._seen.add(occurrence)
                self._add_occurrence(*occurrence)

    def _add_occurrence(self, term: Term, is_positive: bool) -> None:
        if term.operator == "apply":
            self.applications.setdefault(term.payload, []).append(term)
            self.formulas[get_axiom(term)] = None  # Not searched, as an axiom may be recursive.
        elif is_positive:
            self.universals.append(term)
        else:
            self._witness_count += 1
            witness = terms.apply_function(f"witness!{self._witness_count}", Sort.INTEGER)
            self.witnesses.setdefault(term.operands[1], []).append(witness)
            self.add_formula(terms.create_implication(_evaluate_body(term, witness), term))

    def add_instances(self, get_indices: Callable[[Term], Iterable[Term]]) -> None:
        """Instantiate each universal quantifier, including those that an instance exposes."""
        for quantifier in self.universals:  # The list grows during the iteration.
            for index in get_indices(quantifier):
                self.add_formula(_create_instance(quantifier, index))

    def add_matching_instances(self, hints: Sequence[Term], *, is_exhaustive: bool) -> None:
        """Instantiate at the matches of the triggers, and at the `hints`. If `is_exhaustive`, also
        instantiate nested quantifiers, and at 0 and each witness of an equal range."""
        applications = {name: [*found] for name, found in self.applications.items()}
        witnesses = {length: [*found] for length, found in self.witnesses.items()}

        def match_indices(quantifier: Term) -> Iterator[Term]:
            variable, length, body = quantifier.operands
            if is_exhaustive:
                yield from (ZERO, *witnesses.get(length, ()))
            elif body.quantifier_depth:
                return
            yield from hints
            for function, argument_index, offset in _find_triggers(body, variable):
                if function is None:
                    yield terms.subtract_terms(ZERO, offset)
                    continue
                for application in applications.get(function, ()):
                    yield terms.subtract_terms(application.operands[argument_index], offset)

        def has_capacity(_: Term) -> bool:
            return len(self.formulas) < MAX_FORMULA_COUNT

        self.add_instances(lambda x: takewhile(has_capacity, match_indices(x)))


def generate_lemmas(formulas: Sequence[Term], hints: Sequence[Term]) -> Iterator[tuple[Term, ...]]:
    """Yield sets of axioms and instances, cheapest first. Adding one to `formulas`, or to a subset
    of them, preserves satisfiability."""
    for is_exhaustive, round_count in ((False, 1), (True, MAX_ROUND_COUNT)):
        grounding = _Grounding(formulas)
        if not is_exhaustive:
            yield tuple(grounding.formulas)[grounding.input_count :]
        for _ in range(round_count):
            grounding.add_matching_instances(hints, is_exhaustive=is_exhaustive)
            yield tuple(grounding.formulas)[grounding.input_count :]


def expand_quantifiers(formulas: Sequence[Term], max_length: int) -> tuple[Term, ...]:
    """Limit each range to `max_length`, and expand it. A model of the result is a true model."""
    grounding = _Grounding(formulas)
    limit = terms.create_constant(max_length)

    def expand_range(quantifier: Term) -> Iterable[Term]:
        is_short = terms.is_at_most(quantifier.operands[1], limit)
        grounding.add_formula(terms.create_implication(quantifier, is_short))
        return map(terms.create_constant, range(max_length))

    grounding.add_instances(expand_range)
    return tuple(grounding.formulas)
