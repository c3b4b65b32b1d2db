"""Which columns of a log hold the arm, the reward, the run and the step."""

from dataclasses import dataclass

NO_STEP_COLUMN = "none"


@dataclass(frozen=True, kw_only=True)
class LogColumns:
    """Each column is a name, or a number from 1, as typed on the command line."""

    arm: str = "arm"
    reward: str = "reward"
    runs: tuple[str, ...] = ()
    """The columns whose values together identify a run. With none, the log is one run."""
    step: str | None = None
    """None finds step, time and run columns by name. NO_STEP_COLUMN disables their checks."""

    def list_options(self) -> list[tuple[str, str]]:
        """Return each column that must exist, after the option that selects it."""
        options = [("--arm-column", self.arm), ("--reward-column", self.reward)]
        options += [("--run-column", run) for run in self.runs]
        if self.step is not None and self.step != NO_STEP_COLUMN:
            options.append(("--step-column", self.step))
        return options
