"""A harness as evidence for a claim."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import override

from proofs.prover.evidence import Condition, Evidence, Kind, VerificationError
from proofs.symbolic.interpreter import Contracts
from proofs.symbolic.solver import Z3Solver
from proofs.symbolic.verifier import ProofError, Verifier, format_location

type Harness = Callable[..., None]


@dataclass(frozen=True, eq=False, kw_only=True)
class SourceTheorem(Evidence):
    """A harness, which is proved for each combination of the values in `cases`."""

    function: Harness
    kind: Kind = Kind.SYMBOLIC_EXECUTION
    cases: Mapping[str, Sequence[object]]
    contracts: Contracts
    dependencies: tuple[Evidence, ...]
    """The evidence for the `contracts`, and for the hypotheses."""

    @override
    def get_dependencies(self) -> tuple[Evidence, ...]:
        return self.dependencies

    def verify_cases(self) -> Verifier:
        """Return the verifier that has proved every case, or raise VerificationError."""
        verifier = Verifier()
        for values in product(*self.cases.values()):
            arguments = dict(zip(self.cases, values, strict=True))
            try:
                verifier.verify_harness(self.function, arguments, self.contracts)
            except ProofError as error:
                texts = (f"{key}={getattr(x, '__name__', repr(x))}" for key, x in arguments.items())
                raise VerificationError(f"{', '.join(['failed', *texts])}\n{error}") from None
        return verifier

    @override
    def check(self) -> None:
        self.verify_cases()

    @override
    def export_conditions(self) -> Iterator[Condition]:
        solver = Z3Solver()
        for location, description, formulas in self.verify_cases().conditions:
            name = f"{description}, at {format_location(location)}"
            yield Condition(name, solver.export_formulas(formulas))


def source_theorem(
    *dependencies: Evidence, contracts: Contracts | None = None, **cases: Sequence[object]
) -> Callable[[Harness], SourceTheorem]:
    """Declare a harness. Each keyword in `cases` lists the values of one of its parameters."""
    return lambda function: SourceTheorem(
        function=function, cases=cases, contracts=contracts or {}, dependencies=dependencies
    )
