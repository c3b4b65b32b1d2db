"""Copy a policy, so that neither it nor its copy can affect the other."""

from copy import deepcopy
from random import Random, SystemRandom
from types import BuiltinMethodType, ModuleType
from typing import Any

from ucbm.algorithms.allocators import Allocator


def copy_policy[P](policy: P, allocator: Allocator | None, *shared_values: object) -> P:
    """Return a deep copy of `policy` that refers to the same `shared_values`.

    An `rng` with no state of its own, which is a module or a SystemRandom, is shared too.
    """
    memo: dict[int, Any] = {id(value): value for value in shared_values}
    rng = getattr(allocator, "rng", None)
    source = getattr(rng, "generator", rng)
    method = getattr(rng, "__dict__", {}).get("random")
    if isinstance(source, ModuleType | SystemRandom):
        memo[id(rng)] = rng
    elif isinstance(method, BuiltinMethodType) and isinstance(method.__self__, Random):
        # deepcopy does not copy the owner of a built-in method, as in `random=Random().random`.
        vars(deepcopy(rng, memo))["random"] = deepcopy(method.__self__, memo).random
    return deepcopy(policy, memo)
