"""Sample the upper tail of Beta(a, b) exactly, for integers a, b ≥ 1, without sampling the rest.

The density is log-concave, so above a `cutoff` beyond the mode it has an exponential envelope. If
the envelope has mass q < 1, the following draws from the Beta. With probability q, draw a point
under the envelope; if it is also under the density, it is the sample. In every other case the
sample is at most `cutoff`, and is drawn only if its value is needed.
"""

from math import exp, inf, lgamma, log, log1p
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ucbm.experiments.engine.compiler import inline

NOT_IN_TAIL = -inf
"""Represents a sample that is at most the cutoff, and has not been drawn."""
MAX_WAIT = 1 << 60
MAX_ENVELOPE_MASS = 0.3
"""Above this mass, it is faster to draw every sample."""
LOG_FACTORIALS = np.array([lgamma(n + 1) for n in range(4096)])


class Point(NamedTuple):
    """A number x, with ln x and ln(1 − x). The logarithms are valid only if 0 < x < 1."""

    x: float
    log_x: float
    log_complement: float


class TailEnvelope(NamedTuple):
    """exp(log_height − slope·(x − cutoff)), an upper bound on a density for x above the cutoff."""

    log_height: float
    slope: float
    """0 if there is no useful envelope."""
    rate: float
    """−ln(1 − q), for the envelope's mass q."""


@inline
def build_point(x: float) -> Point:
    """Return `x` with its logarithms."""
    return Point(x, log(x), log1p(-x))


@inline
def get_complement(point: Point) -> Point:
    """Return the point 1 − x."""
    return Point(1 - point.x, point.log_complement, point.log_x)


@inline
def compute_log_density(a: float, b: float, point: Point) -> float:
    """Return the log-density of Beta(`a`, `b`)."""
    log_kernel = (a - 1) * point.log_x + (b - 1) * point.log_complement
    return log_kernel + compute_log_gamma(a + b) - compute_log_gamma(a) - compute_log_gamma(b)


@inline
def compute_log_gamma(n: float) -> float:
    """Return ln Γ(`n`), for a positive integer."""
    return LOG_FACTORIALS[int(n) - 1] if n <= len(LOG_FACTORIALS) else lgamma(n)


@inline
def build_tail_envelope(a: float, b: float, cutoff: Point) -> TailEnvelope:
    """Return the tangent to the log-density at `cutoff`, if the density decreases there."""
    x = cutoff.x
    slope = (b - 1) / (1 - x) - (a - 1) / x if 0.0 < x < 1.0 else 0.0
    if slope > 0.0:
        log_height = compute_log_density(a, b, cutoff)
        mass = exp(log_height) / slope
        if mass < MAX_ENVELOPE_MASS:
            return TailEnvelope(log_height, slope, -log1p(-mass))
    return TailEnvelope(0.0, 0.0, inf)


@inline
def draw_geometric_wait(rng: Generator, envelope: TailEnvelope) -> int:
    """Return the number of samples before the next one that is drawn under `envelope`."""
    if envelope.slope == 0.0:
        return 0
    wait = rng.standard_exponential() / envelope.rate
    return int(wait) if 0.0 <= wait < MAX_WAIT else MAX_WAIT


@inline
def sample_tail(rng: Generator, a: float, b: float, cutoff: float, envelope: TailEnvelope) -> float:
    """Return the sample that follows a geometric wait: a value, or NOT_IN_TAIL."""
    if envelope.slope == 0.0:
        return sample_beta(rng, a, b)
    log_decay = rng.standard_exponential()
    x = cutoff + log_decay / envelope.slope
    if x < 1.0:
        log_ordinate = envelope.log_height - log_decay - rng.standard_exponential()
        if log_ordinate < compute_log_density(a, b, build_point(x)):
            return x
    return NOT_IN_TAIL


@inline
def sample_below_cutoff(rng: Generator, a: float, b: float, cutoff: float) -> float:
    """Return the value of a NOT_IN_TAIL sample."""
    while True:
        x = sample_beta(rng, a, b)
        if x <= cutoff:
            return x


@inline
def sample_beta(rng: Generator, a: float, b: float) -> float:
    """Return `rng.beta(a, b)`. For Beta(1, 1) that is Jöhnk's method, here without its powers."""
    while a + b == 2.0:
        x, y = rng.random(), rng.random()
        if 0.0 < x + y <= 1.0:
            return x / (x + y)
    return rng.beta(a, b)
