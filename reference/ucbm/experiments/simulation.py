"""Split settings into batches of runs, and collect their results from the workers in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from ucbm.algorithms.parameters import validate_integer
from ucbm.algorithms.types import InputError
from ucbm.experiments.local_workers import LocalWorkers
from ucbm.experiments.results import Result, Runs
from ucbm.experiments.settings import MAX_VALUE_COUNT, Setting
lazy from ucbm.experiments.cluster import ClusterWorkers

COMPILED_BATCH_PULLS, PYTHON_BATCH_PULLS = 10_000_000, 100_000
"""About a tenth of a second of work."""
MIN_BATCH_COUNT = 16
PENDING_BATCHES_PER_WORKER = 8

type Progress = Callable[[float], object]


def simulate(
    setting: Setting,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> Result:
    """Simulate every run of `setting`, on `jobs` cores (by default all) or on a Dask `cluster`.

    `progress` is called with the number of pulls in each completed batch of runs.
    """
    return simulate_all([setting], jobs=jobs, cluster=cluster, progress=progress)[0]


def simulate_all(
    settings: Iterable[Setting],
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """Return `simulate`'s result for each of `settings`, which share the workers."""
    if not isinstance(settings, Iterable):
        raise InputError("settings must be a list: use simulate() for one Setting")
    settings = [*settings]
    for setting in settings:
        if not isinstance(setting, Setting):
            raise InputError(
                f"expected a Setting, got a {type(setting).__name__}: simulate() takes one "
                "Setting, and simulate_all() takes a list"
            )
    if (value_count := sum(setting.value_count for setting in settings)) > MAX_VALUE_COUNT:
        raise InputError(
            f"runs × (arms + points) must sum to at most {MAX_VALUE_COUNT:,} over all settings, "
            f"got {value_count:,}"
        )
    results: list[Result] = []
    simulate_each(settings, results.append, jobs=jobs, cluster=cluster, progress=progress)
    return results


def simulate_each(
    settings: Sequence[Setting],
    on_result: Callable[[Result], object],
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> None:
    """Call `on_result` with the result of each of `settings`, in order, when it is complete."""
    validate_workers(jobs, cluster)
    with LocalWorkers(settings, jobs) if cluster is None else ClusterWorkers(cluster) as workers:
        batch_results = _iterate_batch_results(workers, settings)
        for setting in settings:
            runs = Runs.allocate(setting, setting.runs)
            for batch in _iterate_batches(setting):
                for array, rows in zip(runs, next(batch_results), strict=True):
                    array[batch.start : batch.stop] = rows
                if progress is not None:
                    progress(len(batch) * setting.horizon)
            on_result(Result(setting, runs))


def validate_workers(jobs: int | None, cluster: str | None) -> None:
    """Raise InputError unless `jobs` is a positive integer or None, and only one is given."""
    if jobs is not None and cluster is not None:
        raise InputError("jobs and cluster are mutually exclusive")
    if jobs is not None:
        validate_integer("jobs", jobs, minimum=1)


def compute_batch_size(setting: Setting) -> int:
    """Return a number of runs that amortises the cost of a task, and balances the workers."""
    max_pulls = COMPILED_BATCH_PULLS if setting.algorithm.is_compiled else PYTHON_BATCH_PULLS
    max_size = max_pulls // (setting.horizon + setting.arm_count)
    return max(1, max_size // 8, min(max_size, setting.runs // MIN_BATCH_COUNT))


def _iterate_batches(setting: Setting) -> Iterator[range]:
    size = compute_batch_size(setting)
    return (range(start, min(start + size, setting.runs)) for start in range(0, setting.runs, size))


def _iterate_batch_results(
    workers: LocalWorkers | ClusterWorkers, settings: Sequence[Setting]
) -> Iterator[Runs]:
    """Yield the result of every batch in order, with a bounded number of batches pending."""
    submissions = (workers.submit(s, batch) for s in settings for batch in _iterate_batches(s))
    pending: deque[Callable[[], Runs]] = deque()
    while True:
        capacity = PENDING_BATCHES_PER_WORKER * workers.worker_count
        pending.extend(islice(submissions, max(0, capacity - len(pending))))
        if not pending:
            return
        yield pending.popleft()()
