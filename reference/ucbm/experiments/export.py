"""Results as JSON or CSV."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import chain
from math import isnan

import msgspec

from ucbm.experiments.algorithm import PARAMETER_NAMES, format_component
from ucbm.experiments.instances import Floats, Reservoir
from ucbm.experiments.results import Estimate, Result
from ucbm.experiments.settings import Setting

FORMAT_VERSION = 1
"""The version of every file that `simulate` and `reproduce` write."""

CSV_COLUMNS = (
    *("format", "instance", "arms", "algorithm"),
    *PARAMETER_NAMES,
    *("horizon", "runs", "seed"),
    *("measure", "time", "rho", "arm", "arm_mean", "mean", "standard_error"),
)

type Row = Mapping[str, object]


def get_setting_fields(setting: Setting) -> dict[str, object]:
    """Return the fields that identify `setting` in a file."""
    parameters = {
        name: format_component(value) if name in ("allocator", "schedule") else value
        for name, value in setting.algorithm.parameters.items()
    }
    return {
        "format": FORMAT_VERSION,
        "instance": setting.instance.name,
        "arms": None if isinstance(setting.instance, Reservoir) else setting.arm_count,
        "algorithm": setting.algorithm.name,
        **parameters,
        "horizon": setting.horizon,
        "runs": setting.runs,
        "seed": setting.seed,
    }


def export_json(results: Sequence[Result], rho: float | None = None) -> bytes:
    """Return one result's document, or a document with the list `results` of several."""
    documents = [_build_document(result, rho) for result in results]
    if len(documents) == 1:
        return encode_json(documents[0])
    return encode_json({"format": FORMAT_VERSION, "results": documents})


def export_csv(results: Sequence[Result], rho: float | None = None) -> bytes:
    """Return the means of `results`, one in each row."""
    row_groups = (chain(iterate_regret_rows(r, rho), iterate_pull_rows(r)) for r in results)
    return encode_csv(chain.from_iterable(row_groups))


def _build_document(result: Result, rho: float | None) -> dict[str, object]:
    instance = result.setting.instance
    document = get_setting_fields(result.setting) | {
        "reservoir": asdict(instance) if isinstance(instance, Reservoir) else None,
        "mean_regret": result.regret.mean,
        "standard_error": result.regret.standard_error,
        "regrets": result.regrets,
        "times": result.times,
        "regret": Estimate.from_samples(result.curves)._asdict(),
        "arm_means": result.arm_means,
        "pulls": Estimate.from_samples(result.pulls)._asdict(),
    }
    if rho is not None:
        curve = Estimate.from_samples(result.quantile_curves(rho))._asdict()
        quantile = instance.compute_quantile(rho)
        document["quantile_regret"] = {"rho": rho, "quantile": quantile, **curve}
    return document


def iterate_regret_rows(result: Result, rho: float | None = None) -> Iterator[Row]:
    """Yield the regret at each time, and then the quantile regret if `rho` is given."""
    measures: list[tuple[Row, Floats]] = [({"measure": "regret"}, result.curves)]
    if rho is not None:
        measures.append(({"measure": "quantile_regret", "rho": rho}, result.quantile_curves(rho)))
    setting_fields = get_setting_fields(result.setting)
    for measure_fields, curves in measures:
        for time, mean, error in zip(result.times, *Estimate.from_samples(curves), strict=True):
            yield {**setting_fields, **measure_fields, "time": time, **_build_cells(mean, error)}


def iterate_pull_rows(result: Result) -> Iterator[Row]:
    """Yield the number of pulls of each arm at the horizon."""
    setting = result.setting
    common_fields = get_setting_fields(setting) | {"measure": "pulls", "time": setting.horizon}
    columns = zip(result.arm_means, *Estimate.from_samples(result.pulls), strict=True)
    for arm, (arm_mean, mean, error) in enumerate(columns):
        yield common_fields | {"arm": arm, "arm_mean": arm_mean, **_build_cells(mean, error)}


def _build_cells(mean: float, error: float) -> Row:
    return {"mean": mean, "standard_error": None if isnan(error) else error}


def encode_csv(rows: Iterable[Row]) -> bytes:
    """Return `rows` under the header `CSV_COLUMNS`. A missing value is an empty cell."""
    text = io.StringIO()
    writer = csv.DictWriter(text, CSV_COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def encode_json(document: object) -> bytes:
    """Return indented JSON, with NumPy values as lists or numbers, NaN as null and α as text."""
    compact = msgspec.json.encode(document, enc_hook=lambda value: value.tolist())
    return msgspec.json.format(compact) + b"\n"
