"""Build and merge `Component` values."""

from collections.abc import Iterable, Sequence
from itertools import groupby

from msgspec.structs import replace

from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.diagnosis.results import COMPONENT_NAMES, Component, ComponentName

MAX_LISTED_VALUES = 8

EXPECTED: dict[ComponentName, str] = {
    "index": "the allocator's index",
    "statistics": "sums and counts of the current sub-phase only",
    "tie_break": "the lowest slot",
    "budget": "2^(w−1)·M(M+2) pulls in each sub-phase of phase w",
    "schedule": "the memories of the named schedule",
    "recommendation": "the most played arm",
    "rounds": "2^r·⌈B⌉ pulls on ⌈t_r^α⌉ arms in round r",
}


def build_match(name: ComponentName, value: str | None = None) -> Component:
    return Component(name, "matches", value or EXPECTED[name], value or EXPECTED[name])


def build_difference(
    name: ComponentName, observed: str, expected: str | None = None, *, permitted: bool = False
) -> Component:
    return Component(name, "differs", expected or EXPECTED[name], observed, permitted)


def build_untested(name: ComponentName, reason: str) -> Component:
    return Component(name, "untested", EXPECTED[name], reason)


def build_inseparable(
    first: ComponentName, second: ComponentName, observed: str
) -> list[Component]:
    """Return two components, of which at least one causes the behaviour `observed`."""
    return [
        Component(name, "untested", EXPECTED[name], observed, inseparable_from=other)
        for name, other in ((first, second), (second, first))
    ]


def is_faulty(components: Iterable[Component], *names: ComponentName) -> bool:
    """Return whether one of `names` may have a difference that the paper does not permit."""
    return any(component.name in names and component.violates_paper for component in components)


def merge_components(components: Sequence[Component]) -> list[Component]:
    """Return the most significant measurement of each component, or the first of several."""
    faulty = {each.name for each in components if each.status == "differs" and not each.permitted}
    # A difference that is established elsewhere also accounts for an inseparable observation.
    remaining = [each for each in components if each.inseparable_from not in faulty]
    merged = []
    for name in COMPONENT_NAMES:
        candidates = [each for each in remaining if each.name == name]
        candidates.append(build_untested(name, "no run exercised it"))
        best = max(candidates, key=_rank_component)
        peers = [each for each in candidates if _rank_component(each) == _rank_component(best)]
        merged.append(
            _join_indices(peers) if name == "index" and best.status != "untested" else best
        )
    return merged


def _rank_component(component: Component) -> tuple[bool, bool, bool]:
    return component.violates_paper, component.status == "differs", component.status == "matches"


def _join_indices(components: list[Component]) -> Component:
    """Each allocator has its own index."""
    expected = " and ".join(dict.fromkeys(component.expected for component in components))
    observed = " and ".join(dict.fromkeys(component.observed for component in components))
    return replace(components[0], expected=expected, observed=observed)


def join_values(values: Iterable[object]) -> str:
    """Return a comma-separated list of at most MAX_LISTED_VALUES values."""
    texts = [str(value) for value in values]
    suffix = ", …" if len(texts) > MAX_LISTED_VALUES else ""
    return ", ".join(texts[:MAX_LISTED_VALUES]) + suffix


def join_run_lengths(values: Iterable[int]) -> str:
    """Return `values` with each repetition as count×value."""
    repetitions = ((len([*group]), value) for value, group in groupby(values))
    return join_values(f"{count}×{value}" if count > 1 else value for count, value in repetitions)


def describe_size(settings: Settings) -> str:
    problem = f"K = {settings.arms}" if settings.alpha is None else f"α = {settings.alpha}"
    return f"{problem}, M = {settings.memory}"
