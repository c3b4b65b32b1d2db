"""The interface of an implementation under test, and its form for Python objects."""

import operator
from collections.abc import Callable
from typing import Protocol
lazy import traceback
lazy from random import Random

from ucbm.algorithms.randomness import Randomness
from ucbm.algorithms.types import Policy
from ucbm.conformance.cases.settings import Settings
from ucbm.conformance.monitoring.environments import Environment
from ucbm.conformance.monitoring.findings import Finding, Stop


class Implementation(Protocol):
    """An implementation under test."""

    def play(self, environment: Environment) -> None:
        """Play one whole case, or raise `Stop`."""

    def restart(self) -> None:
        """Discard the state of earlier cases, as far as possible."""


type Builder = Callable[[Settings, Randomness], Policy]
"""Creates the policy for a case, or raises NotImplementedError to skip it."""


class InProcessImplementation:
    """Plays each case on a new object with `select` and `update`, in this process."""

    def __init__(self, build: Builder) -> None:
        self._build = build

    def play(self, environment: Environment) -> None:
        policy = self.create_policy(environment)
        for _ in range(environment.settings.horizon):
            self.play_pull(policy, environment)
        environment.finish()

    def create_policy(self, environment: Environment) -> Policy:
        """Return a new policy for the case of `environment`."""
        try:
            return self._build(environment.settings, CallbackRandomness(environment))
        except NotImplementedError as error:
            raise Stop("skip", str(error) or "not implemented") from error
        except Stop:
            raise
        except Exception as error:
            raise _build_crash_error(error, environment) from error

    def play_pull(self, policy: Policy, environment: Environment) -> None:
        """Make one pull, and pass its reward to `policy`."""
        try:
            policy.update(environment.pull(operator.index(policy.select())))
        except Stop:
            raise
        except Exception as error:
            raise _build_crash_error(error, environment) from error

    def restart(self) -> None:
        """Do nothing: there is no process to restart."""


class CallbackRandomness:
    """The `rng` of a policy under test. Its Beta samples come from `environment`."""

    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._uniform_rng: Random | None = None

    def betavariate(self, a: float, b: float, /) -> float:
        return self._environment.request_sample(float(a), float(b))

    def random(self) -> float:
        self._uniform_rng = self._uniform_rng or Random(0)
        return self._uniform_rng.random()


def _build_crash_error(error: Exception, environment: Environment) -> Stop:
    stack_trace = "".join(traceback.format_exception(error)).strip()
    message = f"the policy raised {error!r}"
    return Stop("error", Finding(message=message, step=environment.step, stderr=stack_trace))
