"""The result of a case that did not pass, and the state that a report shows with it."""

from math import isfinite
from typing import Literal

from msgspec import Struct

from ucbm.algorithms.events import State

type Status = Literal["pass", "fail", "error", "skip"]


class Slot(Struct, frozen=True):
    """An arm in memory. It has no mean, and no finite index, before its first pull."""

    arm: int
    count: int
    mean: float | None
    index: float | None


class DecisionState(Struct, frozen=True, kw_only=True):
    """The position and the slots of a run before a decision."""

    round: int | None
    phase: int
    subphase: int
    budget: int | None
    clock: int
    slots: list[Slot]


class Finding(Struct, kw_only=True, omit_defaults=True):
    """Why a case did not pass. `step` counts pulls from 1, and is None after the last."""

    message: str
    step: int | None = None
    expected: int | None = None
    actual: int | None = None
    invariant: str | None = None
    place: str | None = None
    moment: DecisionState | None = None
    exchange: list[str] = []
    stderr: str = ""


class Stop(Exception):
    """A case ends early: a wrong answer (fail), no usable answer (error), or a refusal (skip)."""

    def __init__(self, status: Status, finding: Finding | str, *, timed_out: bool = False) -> None:
        self.status, self.timed_out = status, timed_out
        self.finding = Finding(message=finding) if isinstance(finding, str) else finding
        super().__init__(self.finding.message)


def build_slot(arm: int, count: int, total: float, index: float | None) -> Slot:
    """Return one row of the table of slots."""
    is_finite = index is not None and isfinite(index)
    return Slot(arm, count, total / count if count else None, index if is_finite else None)


def build_decision_state(state: State) -> DecisionState:
    """Convert a policy's `state` for a report."""
    indices = state.indices or (None,) * len(state.memory)
    return DecisionState(
        round=state.round,
        phase=state.phase,
        subphase=state.subphase,
        budget=state.budget,
        clock=sum(state.counts),
        slots=[*map(build_slot, state.memory, state.counts, state.totals, indices, strict=True)],
    )


def build_divergence_finding(
    state: State, expected: int, actual: int | None, message: str | None = None
) -> Finding:
    """Return the finding for a difference from the reference, which pulls `expected` in `state`."""
    return Finding(
        message=message or f"expected arm {expected}, got arm {actual}",
        step=state.pulls + 1,
        expected=expected,
        actual=actual,
        moment=build_decision_state(state),
    )
