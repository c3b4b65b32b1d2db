"""The text of a diagnosis."""

from collections.abc import Iterator
from textwrap import fill

from ucbm.conformance.diagnosis.results import Component, Diagnosis
lazy from ucbm.conformance.diagnosis.faults import FAULTS
lazy from ucbm.conformance.diagnosis.freedoms import CHOICES, READINGS

LINE_WIDTH = 98


def format_diagnosis(diagnosis: Diagnosis) -> str:
    """Return one line for each statement of `diagnosis`, unwrapped. It states no verdict."""
    return "\n".join([*_iterate_component_lines(diagnosis), *_iterate_remedy_lines(diagnosis)])


def wrap_diagnosis(text: str) -> str:
    """Return the result of `format_diagnosis` as a block for a terminal, with its heading."""
    lines = (
        fill(
            line,
            LINE_WIDTH,
            initial_indent="  ",
            subsequent_indent="      ",
            break_on_hyphens=False,
        )
        for line in text.splitlines()
    )
    return "\n".join(["Diagnosis:", *lines])


def format_component(component: Component) -> str:
    """Return the expected and the observed value of `component`."""
    if component.inseparable_from:
        names = f"{component.name} or {component.inseparable_from}"
        return f"{names} (the pulls do not separate them): observed {component.observed}."
    remark = " The paper permits this." if component.permitted else ""
    return (
        f"{component.name}: expected {component.expected}; observed {component.observed}.{remark}"
    )


def _iterate_component_lines(diagnosis: Diagnosis) -> Iterator[str]:
    reported: set[str | None] = set()
    for component in diagnosis.components:
        if (component.violates_paper or component.permitted) and component.name not in reported:
            reported |= {component.name, component.inseparable_from}
            yield format_component(component)
    # At the paper level, a permitted difference has the status "matches", and causes no failure.
    is_attributed = any(c.violates_paper or c.status == "differs" for c in diagnosis.components)
    if diagnosis.components and not is_attributed:
        yield "The failure was not attributed to a component."
    for status, label in ("matches", "Matches"), ("untested", "Untested"):
        names = [
            c.name for c in diagnosis.components if c.status == status and c.name not in reported
        ]
        if names:
            yield f"{label}: {', '.join(names)}."


def _iterate_remedy_lines(diagnosis: Diagnosis) -> Iterator[str]:
    if diagnosis.tolerance is not None:
        yield (
            f"The largest numerical error in an index is {diagnosis.numerical_error:.2g}. If that "
            f"precision is intended, declare tolerance = {diagnosis.tolerance:g} in a profile, or "
            f"pass --tolerance {diagnosis.tolerance:g}, at the paper level."
        )
    label = "Possible fault" if diagnosis.alternative_faults else "Fault"
    for name in diagnosis.faults:
        yield f"{label} `{name}`: it {FAULTS[name].cause}. {FAULTS[name].fix}"
    for group in READINGS + CHOICES if diagnosis.freedoms else ():
        for freedom in group.alternatives:
            if freedom.name in diagnosis.freedoms:
                remedy = f"To pass the exact level: {group.fix}"
                yield f"Freedom `{freedom.name}`: it {freedom.cause}. {remedy}"
