"""The inference rules. A theorem is a function that records its steps in a `Proof`:

    @theorem
    def square_is_at_least_base(p: Proof, n: Integer) -> None:
        '''n² ≥ n for n ≥ 1.'''
        p.state_hypotheses(n >= 1)
        p.derive_conclusions(n * n >= n)
        p.add_negative_control(n * n > n)

Z3 must derive each step from the earlier ones. It must also find values that meet the hypotheses
and every step but falsify the negative control, which shows that the proof is not vacuous.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from proofs.prover.evidence import Evidence, VerificationError
from proofs.prover.probability import (
    get_probability,
    iterate_inequalities,
    take_mean,
    validate_integral,
)
from proofs.prover.terms import (
    Operand,
    Sort,
    Sum,
    Term,
    apply_operation,
    coerce_to_sort,
    conjoin,
    make_implication,
    make_term,
)

if TYPE_CHECKING:
    from proofs.prover.statements import Statement


class Step(NamedTuple):
    """`goal` must follow from `facts`."""

    facts: tuple[Term, ...]
    goal: Term
    source_location: str


class Proof:
    """The recorded steps of a proof. `Statement.check` checks them."""

    def __init__(self, *, statement_only: bool = False) -> None:
        self.hypotheses: list[Term] = []
        self.conclusions: list[Term] = []
        self.facts: list[Term] = []
        self.steps: list[Step] = []
        self.lemmas: list[Evidence] = []
        self.negative_control: tuple[Term, dict[str, Operand]] | None = None
        self.quantified_steps: list[Term] = []
        self._suppositions: list[Term] = []
        self._variable_count = 0
        self._statement_only = statement_only

    def state_hypotheses(self, *hypotheses: Term) -> None:
        """State the hypotheses. They come first."""
        if self.steps or self._suppositions:
            raise VerificationError(f"a hypothesis follows a step, at {_get_source_location()}")
        self.hypotheses += hypotheses

    def derive_facts(self, *goals: Term, by: Iterable[Term] | None = None) -> Term:
        """Derive the `goals` from the hypotheses, and all facts so far or only those in `by`."""
        facts = self.facts if by is None else list(by)
        self._require_facts(facts)
        context = (*self.hypotheses, *self._suppositions, *facts)
        self.steps += [Step(context, goal, _get_source_location()) for goal in goals]
        return self._add_fact(conjoin(*goals))

    def apply_lemma(
        self, statement: Statement, *values: Operand, by: Iterable[Term] | None = None
    ) -> Term:
        """Apply `statement` to `values`: derive its hypotheses, and add its conclusions."""
        if self._statement_only:
            return conjoin()
        instance = statement.instantiate_proof(*values)
        _reject_random_values(values, [*instance.hypotheses, *instance.conclusions])
        self.lemmas.append(statement)
        premises = self.derive_facts(*instance.hypotheses, by=by)
        return self._add_fact(conjoin(premises, *instance.conclusions))

    def unfold_sum(self, total: Sum, *indices: Operand) -> Term:
        """Add the initial value of `total`, and its recurrence at `indices`."""
        return self._add_fact(
            total.get_recurrence(*(coerce_to_sort(index, "integer") for index in indices))
        )

    def derive_conclusions(self, *conclusions: Term, by: Iterable[Term] | None = None) -> None:
        """State the conclusions, and derive them."""
        if self._suppositions:
            raise VerificationError(
                f"a conclusion is inside a case or an induction, at {_get_source_location()}"
            )
        self.derive_facts(*conclusions, by=by)
        self.conclusions += conclusions

    def add_negative_control(self, false_conclusion: Term, **example: Operand) -> None:
        """State a false variant. It fails at `example`, which must determine each logarithm."""
        self.negative_control = (false_conclusion, example)

    @contextmanager
    def assume_case(self, condition: Term) -> Iterator[None]:
        """Suppose `condition`. After the block, `condition` implies the facts derived in it."""
        with self._add_supposition(condition) as derived:
            yield
        self._add_fact(make_implication(condition, conjoin(*derived)))

    @contextmanager
    def apply_induction(
        self, claim: Callable[[Term], Term], start: Operand, stop: Operand
    ) -> Iterator[Term]:
        """Derive `claim(stop)`. The block derives `claim(n + 1)` from `claim(n)`, for the yielded
        n. Any `Sum` in the claim is unfolded."""
        start, stop = coerce_to_sort(start, "integer"), coerce_to_sort(stop, "integer")
        _reject_random_values([start, stop], [claim(start)])
        n = self._bind_variable("integer")
        with self._add_supposition(_unfold_sums(claim(start))):
            self.derive_facts(start <= stop, claim(start))
        with self._add_supposition((start <= n) & (n < stop)):
            self._add_fact(claim(n) & _unfold_sums(claim(n)))
            yield n
            self.derive_facts(claim(n + 1))
            self._record_instance(n, start)
        self._add_fact(claim(stop))

    def take_expectation(self, fact: Term) -> Term:
        """From each X ≤ Y in `fact`, which holds on every path, derive E[X] ≤ E[Y]."""
        self._require_facts([fact])
        self._require_deterministic_context()
        inequalities = [take_mean(x) <= take_mean(y) for x, y in iterate_inequalities(fact)]
        return self._add_fact(conjoin(*inequalities))

    @contextmanager
    def integrate_tail(
        self, variable: Term, tail: Callable[[Term], Term], integral: Term
    ) -> Iterator[Term]:
        """Derive E[`variable`] ≤ `integral`, which sympy must find equal to ∫ `tail` over x ≥ 0.
        The block derives P(`variable` > x) ≤ `tail(x)`, for the yielded x."""
        self._require_deterministic_context()
        x = self._bind_variable("real")
        if not self._statement_only:
            # The conversion to sympy declares every symbol positive.
            self.derive_facts(*(symbol > 0 for symbol in validate_integral(tail, integral)))
        with self._add_supposition(x >= 0):
            yield x
            self.derive_facts(get_probability(variable > x) <= tail(x))
            self._record_instance(x, 0)
        self._add_fact(take_mean(variable) <= integral)

    def _bind_variable(self, sort: Sort) -> Term:
        self._variable_count += 1
        return apply_operation("parameter", sort, label=f"bound variable {self._variable_count}")

    def _record_instance(self, variable: Term, value: Operand) -> None:
        """Record the current facts at `variable` = `value`, for the check of vacuity."""
        facts = conjoin(*self._suppositions, *self.facts)
        self.quantified_steps.append(facts.substitute_values({str(variable.label): value}))

    def _require_facts(self, facts: Iterable[Term]) -> None:
        if not self._statement_only and not set(facts) <= set(self.facts):
            location = _get_source_location()
            raise VerificationError(f"a step uses a fact that is not established, at {location}")

    def _require_deterministic_context(self) -> None:
        if not self._statement_only and conjoin(*self.hypotheses, *self._suppositions).is_random:
            location = _get_source_location()
            raise VerificationError(f"an expectation depends on a random condition, at {location}")

    @contextmanager
    def _add_supposition(self, condition: Term) -> Iterator[list[Term]]:
        derived: list[Term] = []
        fact_count = len(self.facts)
        self._suppositions.append(condition)
        yield derived
        self._suppositions.pop()
        derived += self.facts[fact_count:]
        del self.facts[fact_count:]

    def _add_fact(self, fact: Term) -> Term:
        self.facts.append(fact)
        return fact


def _reject_random_values(values: Iterable[Operand], formulas: Iterable[Term]) -> None:
    """A statement about E[X(i)] for each fixed i does not hold for a random i."""
    if any(make_term(value).is_random for value in values) and any(
        part.operation == "expectation" for part in conjoin(*formulas).iterate_subterms()
    ):
        location = _get_source_location()
        raise VerificationError(f"a random value is substituted in an expectation, at {location}")


def _unfold_sums(claim: Term) -> Term:
    sums = [(part.label, part.operands) for part in claim.iterate_subterms()]
    return conjoin(
        *(total.get_recurrence(*indices) for total, indices in sums if isinstance(total, Sum))
    )


def _get_source_location() -> str:
    """Return the file and the line of the proof step that is being recorded."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_globals["__name__"] in (__name__, "contextlib"):
        frame = frame.f_back
    assert frame is not None
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"
