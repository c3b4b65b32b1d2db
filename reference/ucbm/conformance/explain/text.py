"""Format the decisions of a trace, with the index of each slot."""

from collections.abc import Iterator

from ucbm.algorithms.allocators import compute_posterior
from ucbm.algorithms.phases import count_subphases
from ucbm.conformance.explain.decisions import Decision, Replay
from ucbm.conformance.monitoring.findings import DecisionState, Slot
from ucbm.conformance.ports.protocol import format_decimal, format_settings
from ucbm.conformance.reports.text import format_position, wrap_text

MAX_SHOWN_SLOTS = 6
MAX_LISTED_ARMS = 20
ALLOCATOR_DESCRIPTIONS = {
    "ucb1": "UCB1 pulls the highest index, mean + η·√(2 ln t / u). Each is shown as that sum.",
    "moss": "MOSS pulls the highest index, mean + √(max(0, ln(b / (m·u))) / u), shown as that sum.",
    "thompson": "Thompson pulls the highest sample of Beta(1 + s, 1 + u − s).",
}


def iterate_explanation(replay: Replay, first_step: int, last_step: int) -> Iterator[str]:
    """Yield the lines that explain the pulls from `first_step` to `last_step`."""
    trace, failure = replay.trace, replay.failure
    yield wrap_text(f"{trace.name}: {trace.purpose}")
    yield format_settings(trace.settings)
    yield ALLOCATOR_DESCRIPTIONS[trace.settings.allocator]
    if replay.reading is not None:
        yield "These are the port's pulls. An arm is listed from its first pull in a sub-phase."

    previous: Decision | None = None
    for decision in replay.iterate_decisions(first_step, last_step):
        step, state, arm = decision
        if state.clock == 0 and previous and previous.state.round == state.round:
            yield _format_recommendation(previous)
        if state.clock == 0 or previous is None:
            yield from _iterate_heading(state, replay)
        pull = (
            "?" if arm is None else f"arm {arm}, reward {format_decimal(trace.rewards[step - 1])}"
        )
        indices = _format_indices(decision, trace.settings.allocator == "thompson")
        yield f"  {f'pull {step}':9} {f't={state.clock}':6} {pull:24} {indices}".rstrip()
        previous = decision

    if remaining_count := replay.count_decisions() - last_step:
        yield f"\nLater pulls: {remaining_count:,}. Select them with --from and --to."
    elif failure:
        location = f"at pull {last_step}" if failure.step == last_step else "after the last pull"
        yield "\n" + wrap_text(f"The port fails {location}: {failure.message}.")


def _iterate_heading(state: DecisionState, replay: Replay) -> Iterator[str]:
    settings = replay.trace.settings
    arm_count = settings.arms or 0
    if state.round and settings.alpha:
        current = replay.plan(settings.memory, settings.alpha, state.round)
        length, arm_count = current.length, current.pool_size
        if (state.phase, state.subphase) == (1, 0):
            yield f"\nRound {state.round}: t_r = {length:,} pulls, n_r = {arm_count:,} arms."
    if arm_count <= settings.memory:
        yield f"\nEvery arm fits in memory, so there is one sub-phase, of {state.budget:,} pulls."
        return
    yield (
        f"\n{format_position(state).capitalize()} "
        f"(h0 = {count_subphases(arm_count, settings.memory):,}), "
        f"with budget b_{state.phase} = {state.budget:,}."
    )
    if replay.reading is None:
        incumbent, *challengers = (str(slot.arm) for slot in state.slots)
        listed = " ".join(_truncate_arms(challengers))
        yield f"Incumbent: {incumbent}. Challengers: {listed}. All statistics start at zero."


def _format_recommendation(last: Decision) -> str:
    """Describe the most played arms of the sub-phase that ends with the decision `last`."""
    counts = {slot.arm: slot.count for slot in last.state.slots}
    if last.arm is not None:
        counts[last.arm] = counts.get(last.arm, 0) + 1
    max_count = max(counts.values())
    arms = [str(arm) for arm, count in counts.items() if count == max_count]
    if len(arms) > 1:
        listed = ", ".join(_truncate_arms(arms))
        return f"  Arms {listed} tie as the most played, with {max_count:,} pulls each."
    share = f"{max_count:,} of {last.state.clock + 1:,}"
    return f"  Arm {arms[0]} was played most ({share}), so it is forwarded."


def _truncate_arms(arms: list[str]) -> list[str]:
    return arms if len(arms) <= MAX_LISTED_ARMS else [*arms[:MAX_LISTED_ARMS], "…"]


def _format_indices(decision: Decision, is_thompson: bool) -> str:
    slots, arm = decision.state.slots, decision.arm
    is_first_pull = not any(slot.arm == arm and slot.count for slot in slots)
    if is_first_pull and arm is not None and not is_thompson:
        return "opening pull"
    shown = slots
    if len(slots) > MAX_SHOWN_SLOTS:
        shown = sorted(slots, key=lambda slot: (slot.arm != arm, -(slot.index or 0)))
    terms = [
        f"{'*' if slot.arm == arm else ''}{slot.arm}: {_format_index(slot, is_thompson)}"
        for slot in shown[:MAX_SHOWN_SLOTS]
    ]
    if len(slots) > MAX_SHOWN_SLOTS:
        terms.append("…")
    indices = [slot.index for slot in slots if slot.index is not None]
    if indices and indices.count(max(indices)) > 1:
        terms.append("(a tie)")
    return "  ".join(terms)


def _format_index(slot: Slot, is_thompson: bool) -> str:
    mean = slot.mean or 0.0
    if is_thompson:
        a, b = compute_posterior(round(mean * slot.count), slot.count)
        sample = "" if slot.index is None else f"→{slot.index:.4f}"
        return f"Beta({a:.0f},{b:.0f}){sample}"
    if slot.index is None:
        return "unpulled"
    return f"{mean:.3f}+{slot.index - mean:.3f}={slot.index:.3f}"
