"""The algorithms of a comparison: every combination of some parameter values."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

from ucbm.algorithms.types import InputError
from ucbm.experiments.algorithm import ALGORITHM_KINDS, Algorithm

MAX_COMBINATION_COUNT = 10_000
PARAMETER_ORDER = ("allocator", "eta", "schedule", "alpha", "memory")
"""The last one varies fastest."""


def combine_algorithms(
    names: Sequence[str], values: Mapping[str, Sequence[Any]]
) -> list[Algorithm]:
    """Return each distinct combination of one of `names` with one of each parameter's `values`.

    A parameter applies to the algorithms that have it, as `eta` does to `ucb1` and not to `moss`.
    It is an error if none has it.
    """
    parameters = [parameter for parameter in PARAMETER_ORDER if values.get(parameter)]
    value_lists = [values[parameter] for parameter in parameters]
    if (count := len(names) * prod(map(len, value_lists))) > MAX_COMBINATION_COUNT:
        raise InputError(
            f"a comparison must have at most {MAX_COMBINATION_COUNT:,} combinations, got {count:,}"
        )
    algorithms = []
    for name, combination in product(names, product(*value_lists)):
        defaults = Algorithm(name).parameters
        arguments = {p: v for p, v in zip(parameters, combination, strict=True) if p in defaults}
        if arguments.get("allocator", "ucb1") != "ucb1":
            arguments.pop("eta", None)
        algorithms.append(Algorithm(name, **arguments))
    for parameter in parameters:
        if all(parameter not in algorithm.parameters for algorithm in algorithms):
            if any(parameter in ALGORITHM_KINDS[name].defaults for name in names):
                allocators = ",".join(values["allocator"])
                raise InputError(f"eta requires allocator='ucb1', got allocator={allocators!r}")
            raise InputError(f"{' or '.join(names)} takes no {parameter}")
    return [*dict.fromkeys(algorithms)]
