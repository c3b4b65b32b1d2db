"""Replay each round of QUCB-M on the implementation's own UCB-M, which has the same faults."""

from collections.abc import Sequence

from ucbm.algorithms.phases import compute_initial_budget
from ucbm.algorithms.rounds import Round
from ucbm.algorithms.types import Arm
from ucbm.conformance.cases.round_plans import RoundPlan, compute_exact_round
from ucbm.conformance.diagnosis.designs import Designer
from ucbm.conformance.diagnosis.experiment_runner import ExperimentRunner
from ucbm.conformance.diagnosis.experiments import Playback
from ucbm.conformance.diagnosis.measurement.rounds import (
    RoundControl,
    list_plausible_plans,
    list_rounds,
)
from ucbm.conformance.diagnosis.measurement.runs import Run

MAX_CONTROL_COUNT = 12


class _UnavailableError(Exception):
    """A control is outside the scope or ends early, or too many have been played."""


def compare_rounds(
    runner: ExperimentRunner, designer: Designer, runs: Sequence[Run]
) -> RoundControl | None:
    """Compare the first of `runs` under each plausible plan. Return None if that is impossible."""
    if len(set(runs[0].transcript.pulls)) == 1:
        return None
    comparison, steps = _Comparison(runner, designer, runs[0]), []
    plans: list[RoundPlan] = [compute_exact_round, *list_plausible_plans(runs)]
    try:
        for plan in dict.fromkeys(plans):
            if (difference := comparison.find_difference(plan)) is None:
                return RoundControl(plan)
            steps.append(comparison.confirm_difference(*difference))
    except _UnavailableError:
        return RoundControl(None) if comparison.has_played else None
    return RoundControl(None, None if None in steps else steps[0])


class _Comparison:
    def __init__(self, runner: ExperimentRunner, designer: Designer, run: Run) -> None:
        self._runner, self._designer, self._run = runner, designer, run
        self.has_played = False
        self._controls: dict[Round, Sequence[Arm]] = {}

    def find_difference(self, plan: RoundPlan) -> tuple[Round, int] | None:
        """Return the round, and the offset in it, of the first pull that differs in the control."""
        for current in list_rounds(self._run, plan):
            if current not in self._controls:
                self._controls[current] = self._play_control(current)
            pairs = zip(self._get_pulls(current), self._controls[current], strict=False)
            for offset, (arm, control_arm) in enumerate(pairs):
                if arm != control_arm:
                    return current, offset
        return None

    def confirm_difference(self, current: Round, offset: int) -> int | None:
        """Return the step of a difference, unless surviving state or chance could cause it."""
        memory_size, control = self._run.settings.memory, self._controls[current]
        if len(set(control)) <= memory_size < current.pool_size:
            return None  # Its UCB-M never evicts an arm, so its start may depend on a zero budget.
        radius = compute_initial_budget(memory_size)
        pulls, window = self._get_pulls(current), slice(offset, offset + 2 * memory_size)
        has_other_arm = not set(pulls[window]) <= set(
            control[max(0, offset - radius) :][: 2 * radius]
        )
        lacks_arm = not set(control[window]) <= set(pulls) and len(pulls) == current.length
        # Nothing survives into the first round, and only MOSS can read the run's horizon.
        is_fresh = current.number == 1 and self._run.settings.allocator != "moss"
        if not (is_fresh or has_other_arm or lacks_arm):
            return None
        # A schedule that draws its arms at random may be seeded by the settings.
        repeated = self._play_control(current._replace(length=current.length + 1))
        is_deterministic = repeated[: offset + 1] == control[: offset + 1]
        return current.start + offset if is_deterministic else None

    def _get_pulls(self, current: Round) -> Sequence[Arm]:
        return self._run.transcript.pulls[current.start : current.start + current.length]

    def _play_control(self, current: Round) -> Sequence[Arm]:
        run = self._run
        design = self._designer.design_control(
            run.settings, current, run.pull_count - current.start
        )
        if design is None or len(self._controls) >= MAX_CONTROL_COUNT:
            raise _UnavailableError
        if not (transcript := self._runner.play(Playback(*design, run.transcript, current.start))):
            raise _UnavailableError
        self.has_played = True
        if len(transcript.pulls) < design.pull_limit:
            raise _UnavailableError
        return transcript.pulls
