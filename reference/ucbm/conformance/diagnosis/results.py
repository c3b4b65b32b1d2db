"""The values that a diagnosis returns. `reports.diagnosis_text` formats them."""

from typing import Literal

from msgspec import Struct

type ComponentName = Literal[
    "index", "statistics", "tie_break", "budget", "schedule", "recommendation", "rounds"
]
type ComponentStatus = Literal["matches", "differs", "untested"]

COMPONENT_NAMES: tuple[ComponentName, ...] = (
    "index",
    "statistics",
    "tie_break",
    "budget",
    "schedule",
    "recommendation",
    "rounds",
)


class Component(Struct, frozen=True):
    """The measurement of one component of an implementation: an entry of the JSON `components`."""

    name: ComponentName
    status: ComponentStatus
    expected: str
    observed: str
    """The measured value or, if `status` is "untested", the reason why there is none."""
    permitted: bool = False
    """Whether `observed` differs from the reference in a way that the paper permits."""
    inseparable_from: ComponentName | None = None
    """If set, this component or that one differs, and no experiment determines which."""

    @property
    def violates_paper(self) -> bool:
        """Whether it, or `inseparable_from`, differs in a way that the paper does not permit."""
        return bool(self.inseparable_from) or (self.status == "differs" and not self.permitted)


class Diagnosis(Struct, frozen=True, kw_only=True):
    """The measured components, and the ids of the catalogue entries that reproduce the pulls."""

    components: tuple[Component, ...] = ()
    faults: tuple[str, ...] = ()
    alternative_faults: bool = False
    """Whether `faults` lists alternatives that fit equally well, instead of concurrent faults."""
    freedoms: tuple[str, ...] = ()
    numerical_error: float | None = None
    """The largest error in an index, if numerical error is the index's only difference."""
    tolerance: float | None = None
    """The `tolerance` to declare, if `numerical_error` is set."""

    @property
    def violates_paper(self) -> bool:
        """Whether a measured difference is one that the paper does not permit."""
        return any(component.violates_paper for component in self.components)
