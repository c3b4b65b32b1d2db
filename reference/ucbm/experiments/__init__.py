"""Measure and compare regret, and reproduce the paper's experiments. Needs the `experiments` extra.

instances, algorithm      what to simulate: one `settings.Setting`, or a `comparison`
means_file                a user's means, from a file or an argument
random_streams            the arms and rewards of each run
engine/, python_runner    one batch of runs: compiled, or with a user's code in Python
simulation                many batches, on `local_workers` or on a `cluster`
results                   the measurements
summary, export, plots    the measurements as text, as JSON and CSV, and as figures
paper/                    Figures 2 to 6, Tables 1 and 2, and the paper's statements about them
"""

lazy from ucbm.experiments.algorithm import Algorithm
lazy from ucbm.experiments.instances import Finite, Reservoir, instance_named
lazy from ucbm.experiments.python_runner import UserCodeError
lazy from ucbm.experiments.results import Estimate, Result
lazy from ucbm.experiments.settings import Setting
lazy from ucbm.experiments.simulation import simulate, simulate_all
lazy from ucbm.experiments.summary import format_table

__all__ = [
    "Algorithm",
    "Estimate",
    "Finite",
    "Reservoir",
    "Result",
    "Setting",
    "UserCodeError",
    "format_table",
    "instance_named",
    "simulate",
    "simulate_all",
]
