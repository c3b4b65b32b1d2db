"""Record, replay and verify traces. In a trace, no decision depends on rounding."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import inf
from random import Random

from ucbm.algorithms.events import Event, RoundStarted, State, SubPhaseStarted
from ucbm.algorithms.types import Arm, InputError, Reward
from ucbm.conformance.cases.case import Case
from ucbm.conformance.cases.reward_models import REWARD_DENOMINATOR
from ucbm.conformance.cases.settings import Level
from ucbm.conformance.cases.traces import SubPhaseStart, Trace
lazy from ucbm.algorithms.snapshots import restore, snapshot

MARGIN = 4e-6
"""The least lead of the highest index: the guaranteed 1e-6, and room for single precision."""

CHECKPOINT_INTERVAL = 64
SIMPLE_REWARDS = (1.0, 0.0, 0.5, 0.25, 0.75)
MAX_RETRY_COUNT = 100
MAX_INDEX_COUNT = 10**8


class NearTieError(InputError):
    """No rewards were found that give every decision of a case a safe margin."""


class SampleRecorder:
    """Answers Thompson's requests from the sampler of `case`, and records them."""

    def __init__(self, case: Case) -> None:
        self._sampler, self._rng = case.sampler, Random(case.seed + " samples")
        self.recorded_samples: list[tuple[float, float, float]] = []

    def betavariate(self, a: float, b: float, /) -> float:
        value = self._sampler(self._rng, len(self.recorded_samples), a, b)
        self.recorded_samples.append((a, b, value))
        return value

    def random(self) -> float:
        raise InputError("a reward must be 0 or 1 when allocator=thompson")


class SampleReplayer(SampleRecorder):
    """Answers Thompson's requests with the samples of `trace`, in order."""

    def __init__(self, trace: Trace) -> None:
        self._samples = iter(trace.samples)
        self.recorded_samples = []

    def betavariate(self, a: float, b: float, /) -> float:
        if (sample := next(self._samples, None)) is None:
            raise InputError("samples has too few entries")
        self.recorded_samples.append((a, b, sample[2]))
        return sample[2]


def record_trace(case: Case) -> Trace:
    """Return the reference's run of `case`. At a near tie, an earlier reward is changed."""
    return record_rewards(case, _find_safe_rewards(case))


def record_rewards(case: Case, rewards: Sequence[Reward]) -> Trace:
    """Return the reference's run on `rewards`, with the settings and the samples of `case`."""
    pulls: list[Arm] = []
    starts: list[SubPhaseStart] = []
    round_number = None

    def observe(event: Event) -> None:
        nonlocal round_number
        match event:
            case RoundStarted():
                round_number = event.round
            case SubPhaseStarted(phase, subphase, int(budget), memory):
                starts.append(
                    SubPhaseStart(
                        after=len(pulls),
                        round=round_number,
                        phase=phase,
                        subphase=subphase,
                        budget=budget,
                        memory=memory,
                    )
                )

    sample_recorder = SampleRecorder(case)
    policy = case.settings.reference(sample_recorder, observe)
    for reward in rewards:
        pulls.append(policy.select())
        policy.update(reward)
    return Trace(
        format="ucbm-trace",
        version=1,
        name=case.name,
        purpose=case.purpose,
        settings=case.settings,
        subphases=starts,
        pulls=pulls,
        rewards=[*rewards],
        samples=[(int(a), int(b), value) for a, b, value in sample_recorder.recorded_samples],
    )


def _find_safe_rewards(case: Case) -> list[Reward]:
    rng, policy = Random(case.seed), case.settings.reference(SampleRecorder(case))
    can_retry = case.settings.allocator != "thompson"  # Its decisions depend on the samples.
    pulls: list[Arm] = []
    rewards: list[Reward] = []
    checkpoints: dict[int, str] = {}
    retry_counts: Counter[int] = Counter()

    step = 0
    while step < case.settings.horizon:
        if can_retry and step % CHECKPOINT_INTERVAL == 0:
            checkpoints[step] = snapshot(policy)
        arm = policy.select()
        if has_safe_margin(policy.state, pulls, rewards):
            if pulls[step : step + 1] != [arm]:  # This pull is new, and not a replay.
                pulls[step:], rewards[step:] = [arm], [case.reward_function(rng, step, arm)]
            policy.update(rewards[step])
            step += 1
            continue

        retry_count = retry_counts[step]
        retry_counts[step] += 1
        is_exhausted = retry_count == MAX_RETRY_COUNT or retry_counts.total() > 50 * MAX_RETRY_COUNT
        if not can_retry or is_exhausted:
            raise NearTieError(f"{case.name}: {_describe_near_tie(step)}")
        # Change the latest reward of a tied slot: slightly, if later decisions depend on it.
        near_ties = _find_near_ties(policy.state, pulls)
        latest_steps = sorted(steps[-1] for steps in near_ties.values() if steps)
        if latest_steps[-1] == step - 1 and retry_count < len(SIMPLE_REWARDS):
            changed_step, reward = step - 1, SIMPLE_REWARDS[retry_count]
        else:
            changed_step = latest_steps[int(rng.random() * len(latest_steps))]
            offset = round((rng.random() - 0.7) * (4 + 4 * retry_count))
            reward = rewards[changed_step] + offset / REWARD_DENOMINATOR
        rewards[changed_step] = min(abs(reward), 1.0)
        step = changed_step - changed_step % CHECKPOINT_INTERVAL
        policy = restore(checkpoints[step])
    return rewards


def has_safe_margin(state: State, pulls: list[Arm], rewards: list[Reward]) -> bool:
    """Return whether the highest index leads by `MARGIN`, or ties with equal reward histories."""
    assert state.indices is not None
    if len(state.indices) == 1 or max(state.indices) - sorted(state.indices)[-2] > MARGIN:
        return True
    histories = {
        (state.indices[slot], *(rewards[step] for step in steps))
        for slot, steps in _find_near_ties(state, pulls).items()
    }
    return len(histories) == 1


def _find_near_ties(state: State, pulls: list[Arm]) -> dict[int, list[int]]:
    """Return each slot within `MARGIN` of the highest index, with the steps of its pulls."""
    assert state.indices is not None
    cutoff = max(state.indices) - MARGIN
    slots = {state.memory[slot]: slot for slot, x in enumerate(state.indices) if x >= cutoff}
    steps: dict[int, list[int]] = {slot: [] for slot in slots.values()}
    for step in range(state.pulls - sum(state.counts), state.pulls):
        if pulls[step] in slots:
            steps[slots[pulls[step]]].append(step)
    return steps


def _describe_near_tie(step: int) -> str:
    return f"pull {step + 1}: the two highest indices differ by less than {MARGIN}"


def replay_trace(
    trace: Trace, sample_recorder: SampleRecorder | None = None
) -> Iterator[tuple[State, Arm]]:
    """Yield the reference's state and arm for each decision on the rewards of `trace`."""
    policy = trace.settings.reference(sample_recorder or SampleReplayer(trace))
    for reward in trace.rewards:
        arm = policy.select()
        yield policy.state, arm
        policy.update(reward)


def get_decision(trace: Trace, step: int) -> tuple[State, Arm]:
    """Return the state and the arm of the decision that follows `step` pulls."""
    policy = trace.settings.reference(SampleReplayer(trace))
    for reward in trace.rewards[:step]:
        policy.select()
        policy.update(reward)
    arm = policy.select()
    return policy.state, arm


def verify_trace(trace: Trace, level: Level | None = None) -> Trace:
    """Return `trace` if it is a run of the reference, so that an edited file cannot fail a correct
    port. The margins matter only at the exact level. By default, `level` is that of the failure."""
    level = level or (trace.observed.level if trace.observed else "exact")
    try:
        if not len(trace.pulls) == len(trace.rewards) == trace.settings.horizon:
            raise InputError(
                f"pulls and rewards must have horizon={trace.settings.horizon} entries"
            )
        slot_count = min(trace.settings.memory, trace.settings.arms or inf)
        if slot_count * len(trace.pulls) > MAX_INDEX_COUNT:
            raise InputError(f"memory times horizon must be at most {MAX_INDEX_COUNT:,}")
        sample_recorder, starts = SampleReplayer(trace), []
        for state, arm in replay_trace(trace, sample_recorder):
            if arm != (actual := trace.pulls[state.pulls]):
                raise InputError(f"pull {state.pulls + 1}: expected arm {arm}, got arm {actual}")
            if level == "exact" and not has_safe_margin(state, trace.pulls, trace.rewards):
                raise InputError(_describe_near_tie(state.pulls))
            if not any(state.counts):
                starts.append((state.pulls, *state[1:6]))
        actual_starts = [
            (each.after, each.round, each.phase, each.subphase, each.budget, each.memory)
            for each in trace.subphases
        ]
        if (starts, sample_recorder.recorded_samples) != (actual_starts, trace.samples):
            raise InputError("subphases or samples differ from the reference's")
    except InputError as error:
        raise InputError(f"invalid trace {trace.name!r}: {error}") from None
    return trace
