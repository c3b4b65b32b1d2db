"""What to simulate: an instance, an algorithm, a horizon and a number of runs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

lazy import numpy as np

from ucbm.algorithms.parameters import validate_alpha, validate_integer
from ucbm.algorithms.rounds import Round, compute_round_base, iterate_rounds
from ucbm.algorithms.types import InputError
from ucbm.experiments.algorithm import ALGORITHM_KINDS, Algorithm, Factory, format_factory
from ucbm.experiments.instances import MAX_ARM_COUNT, Finite, Instance, Integers, Reservoir

MAX_HORIZON = 10**11
MAX_ROUND_LENGTH = 2**53
"""Up to this length a budget is an exact float, so MOSS's width equals the reference's."""
MAX_RUN_COUNT = 10**7
MAX_POINT_COUNT = 10**7
MAX_VALUE_COUNT = 250_000_000
"""The size of one result: 2 GB."""


@dataclass(frozen=True, init=False)
class Setting:
    """The inputs that determine a result. Regret is recorded at `points` evenly spaced times."""

    instance: Instance
    algorithm: Algorithm
    horizon: int
    runs: int
    seed: int
    points: int

    def __init__(
        self,
        instance: Instance,
        algorithm: Algorithm | Factory,
        horizon: int,
        runs: int,
        seed: int = 0,
        points: int = 100,
    ) -> None:
        if not isinstance(instance, Finite | Reservoir):
            raise InputError(
                f"instance must be a Finite, a Reservoir or from instance_named(), got {instance!r}"
            )
        vars(self).update(
            instance=instance,
            algorithm=_resolve_algorithm(algorithm, instance),
            horizon=_validate_count("horizon", horizon, MAX_HORIZON),
            runs=_validate_count("runs", runs, MAX_RUN_COUNT),
            seed=validate_integer("seed", seed, minimum=0),
            points=_validate_count("points", points, MAX_POINT_COUNT),
        )
        if self.value_count > MAX_VALUE_COUNT:
            raise InputError(
                f"runs × (arms + points) must be at most {MAX_VALUE_COUNT:,}, got {self.runs:,} × "
                f"({self.arm_count:,} + {self.points:,})"
            )

    @cached_property
    def times(self) -> Integers:
        """The times at which the regret is recorded. The last is the horizon."""
        point_count = min(self.points, self.horizon)
        return np.arange(1, point_count + 1, dtype=np.int64) * self.horizon // point_count

    @cached_property
    def rounds(self) -> list[Round]:
        """The rounds that start before the horizon. A finite instance has one, and an algorithm
        without a pool has none."""
        if isinstance(self.instance, Finite):
            return [Round(1, 0, self.horizon, len(self.instance.means))]
        if self.algorithm.alpha is None:
            return []
        alpha, memory_size = validate_alpha(self.algorithm.alpha), self.algorithm.memory
        base = 1 if memory_size is None else compute_round_base(memory_size, alpha)
        rounds = [*takewhile(lambda r: r.start < self.horizon, iterate_rounds(base, alpha))]
        if rounds[-1].length > MAX_ROUND_LENGTH or rounds[-1].pool_size > MAX_ARM_COUNT:
            raise InputError(
                f"{self.algorithm} has a round of more than {MAX_ARM_COUNT:,} arms or 2^53 pulls: "
                "use a smaller alpha or memory"
            )
        return rounds

    @property
    def arm_count(self) -> int:
        """The number of arms whose pulls are counted: K, or the size of the last round's pool."""
        return self.rounds[-1].pool_size if self.rounds else 0

    @property
    def value_count(self) -> int:
        """The number of pull counts and regrets in the result."""
        return self.runs * (self.arm_count + min(self.points, self.horizon))


def _validate_count(name: str, value: int, maximum: int) -> int:
    if (count := validate_integer(name, value, minimum=1)) > maximum:
        raise InputError(f"{name} must be at most {maximum:,}, got {count:,}")
    return count


def _resolve_algorithm(algorithm: Algorithm | Factory, instance: Instance) -> Algorithm:
    """Return an Algorithm that can run on `instance`. A factory is named after its function."""
    if not isinstance(algorithm, Algorithm):
        if not callable(algorithm):
            raise InputError(
                "algorithm must be an Algorithm or a function (arms, horizon, rng) that returns a "
                f"policy, got {algorithm!r}"
            )
        return Algorithm(format_factory(algorithm), factory=algorithm)
    names = [n for n, kind in ALGORITHM_KINDS.items() if isinstance(instance, kind.instance_type)]
    if algorithm.factory is None and algorithm.name not in names:
        raise InputError(
            f"{algorithm.name} cannot run on {instance}: use one of {', '.join(names)}"
        )
    return algorithm
