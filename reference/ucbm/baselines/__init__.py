"""The algorithms that the paper compares with, each a policy with `select` and `update`.

Their own papers were not available, so all but the unconstrained three are reconstructions.
tests/baselines tests each against a published property.
"""

from ucbm.baselines.berry import MLearning, MRun, NonRecallingMRun
from ucbm.baselines.constant_space import UCBConstantSpace
from ucbm.baselines.herschkorn import Herschkorn
from ucbm.baselines.special_cases import QRM2, qucb_m_over_constant_space, unconstrained

__all__ = [
    "QRM2",
    "Herschkorn",
    "MLearning",
    "MRun",
    "NonRecallingMRun",
    "UCBConstantSpace",
    "qucb_m_over_constant_space",
    "unconstrained",
]
