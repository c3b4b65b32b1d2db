"""The sources of Thompson's random numbers."""

from typing import TYPE_CHECKING, Protocol, cast

from ucbm.algorithms.parameters import validate_integer
from ucbm.algorithms.types import InputError

if TYPE_CHECKING:
    from numpy.random import Generator


class Randomness(Protocol):
    """The two methods of `random.Random` that Thompson calls."""

    def betavariate(self, alpha: float, beta: float, /) -> float:
        """Return a sample of Beta(`alpha`, `beta`)."""

    def random(self) -> float:
        """Return a uniform sample of [0, 1)."""


type RandomnessArgument = Randomness | Generator | None


class GeneratorRandomness:
    """A NumPy `generator`, with the method names of `random.Random`."""

    def __init__(self, generator: Generator) -> None:
        self.generator = generator
        self.betavariate, self.random = generator.beta, generator.random

    def __repr__(self) -> str:
        return repr(self.generator)


def validate_randomness(
    seed: int | None, rng: RandomnessArgument
) -> tuple[int | None, Randomness | None]:
    """Return `seed` as a plain int, and `rng` as a Randomness. At most one may be given."""
    if rng is None:
        return None if seed is None else validate_integer("seed", seed, minimum=0), None
    if seed is not None:
        raise InputError("seed and rng are mutually exclusive")
    if hasattr(rng, "betavariate"):
        return None, cast(Randomness, rng)
    if hasattr(rng, "beta") and hasattr(rng, "random"):
        return None, GeneratorRandomness(rng)
    raise InputError(
        f"rng must be a NumPy Generator, or have betavariate() and random(), got {rng!r}"
    )
