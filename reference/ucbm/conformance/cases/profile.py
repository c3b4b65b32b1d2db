"""A profile: the scope, the tolerance and the known failures that a port declares, in TOML."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import product
from math import inf
from pathlib import Path
from typing import Any
lazy import tomllib

import msgspec

from ucbm.algorithms.parameters import validate_eta
from ucbm.algorithms.types import InputError
from ucbm.conformance.cases.scope import (
    ALL_COUNTS,
    ALL_MEMORY_SIZES,
    REGIMES,
    Domain,
    Region,
    Scope,
)
from ucbm.conformance.cases.settings import (
    ALGORITHMS,
    ALLOCATORS,
    SCHEDULES,
    format_alpha,
    validate_choice,
    validate_count,
)

MAX_FILE_BYTES = 2**20
INTEGER_KEYS = {"arms": ALL_COUNTS, "memory": ALL_MEMORY_SIZES, "horizon": ALL_COUNTS}
VARIANT_KEYS = {"algorithms": ALGORITHMS, "allocators": ALLOCATORS, "schedules": SCHEDULES}
REGION_KEYS = (
    *VARIANT_KEYS,
    "eta",
    "alpha",
    *(prefix + key for key in INTEGER_KEYS for prefix in ("", "min_", "max_")),
    "regimes",
)
PROFILE_KEYS = (*REGION_KEYS, "regions", "tolerance", "known_failures")

type Table = Mapping[str, Any]


@dataclass(frozen=True)
class Profile:
    """`scope` is None if the profile has only `tolerance` or `known_failures`."""

    scope: Scope | None = None
    tolerance: float | None = None
    known_failures: tuple[str, ...] = ()

    def is_known_failure(self, case_name: str) -> bool:
        """Return whether a pattern of `known_failures` matches `case_name`."""
        return any(fnmatchcase(case_name, pattern) for pattern in self.known_failures)


def read_profile(path: Path) -> Profile:
    """Return the profile in the TOML file at `path`."""
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    try:
        if len(content) > MAX_FILE_BYTES:
            raise InputError(f"the file is larger than {MAX_FILE_BYTES:,} bytes")
        return parse_profile(tomllib.loads(content.decode("utf-8-sig")))
    except (ValueError, RecursionError) as error:
        raise InputError(f"invalid profile {path}: {error}") from None


def parse_profile(table: Table) -> Profile:
    """Return the profile with the keys of `table`. Each of its `regions` overrides the others."""
    _reject_unknown_keys(table, PROFILE_KEYS)
    defaults = {key: table[key] for key in REGION_KEYS if key in table}
    overrides = _parse_list(table, "regions", _parse_region_table)
    regions = [region for each in overrides or [{}] for region in _parse_regions(defaults | each)]
    tolerance = table.get("tolerance")
    if tolerance is not None and not (type(tolerance) in (int, float) and 0 < tolerance < inf):
        raise InputError(f"tolerance must be a finite number above 0, got {tolerance!r}")
    patterns = table.get("known_failures", [])
    if not isinstance(patterns, list | tuple) or not all(isinstance(p, str) for p in patterns):
        raise InputError(f"known_failures must be a list of case patterns, got {patterns!r}")
    declares_scope = defaults or overrides or not table
    scope = Scope(tuple(dict.fromkeys(regions))) if declares_scope else None
    return Profile(scope, tolerance, tuple(patterns))


def _reject_unknown_keys(table: Table, keys: Sequence[str]) -> None:
    for key in table:
        if key not in keys:
            raise InputError(f"unknown key {key!r}: the keys are {', '.join(keys)}")


def _parse_region_table(table: object) -> dict[str, Any]:
    if not isinstance(table, Mapping):
        raise InputError(f"each entry of regions must be a table, got {table!r}")
    _reject_unknown_keys(table, REGION_KEYS)
    return dict(table)


def _parse_list[T](table: Table, key: str, parse: Callable[[Any], T]) -> tuple[T, ...] | None:
    if key not in table:
        return None
    values = table[key]
    if not isinstance(values, list | tuple) or not values:
        raise InputError(f"{key} must be a list with at least one value, got {values!r}")
    if any(isinstance(value, bool) for value in values):
        raise InputError(f"{key} must not contain a boolean, got {values!r}")
    return tuple(map(parse, values))


def _parse_choices[T: str](table: Table, key: str, choices: tuple[T, ...]) -> tuple[T, ...]:
    selected = _parse_list(table, key, lambda value: validate_choice(key, value, choices))
    return tuple(choice for choice in choices if selected is None or choice in selected)


def _parse_domain(table: Table, key: str) -> Domain:
    full = INTEGER_KEYS[key]
    minimum = validate_count(f"min_{key}", table.get(f"min_{key}", full[0]), minimum=full[0])
    maximum = validate_count(f"max_{key}", table.get(f"max_{key}", full[-1]), minimum=minimum)
    values = _parse_list(table, key, lambda value: validate_count(key, value, minimum=minimum))
    if values is None:
        return range(minimum, maximum + 1)
    if max(values) > maximum:
        raise InputError(f"{key} contains {max(values)}, which exceeds max_{key}={maximum}")
    return tuple(sorted(set(values)))


def _parse_regions(table: Table) -> Iterator[Region]:
    arms, memory, horizon = (_parse_domain(table, key) for key in INTEGER_KEYS)
    eta, alpha = _parse_list(table, "eta", validate_eta), _parse_list(table, "alpha", format_alpha)
    regimes = _parse_choices(table, "regimes", REGIMES)
    for variant in product(
        _parse_choices(table, "algorithms", ALGORITHMS),
        _parse_choices(table, "allocators", ALLOCATORS),
        _parse_choices(table, "schedules", SCHEDULES),
    ):
        region = Region(*variant, arms, memory, horizon, eta, alpha, regimes)
        if region.allocator != "ucb1":
            region = replace(region, eta=None)
        if region.algorithm == "ucb-m":
            yield replace(region, alpha=None)
        else:
            yield replace(region, arms=ALL_COUNTS, regimes=REGIMES)


def build_profile_table(scope: Scope) -> dict[str, Any]:
    """Return a table that `parse_profile` maps to `scope`, with `regions` only if necessary."""
    groups = _merge_regions(scope.regions)
    tables = [_merge_tables([*map(_describe_region, group)]) for group in groups]
    return tables[0] if len(tables) == 1 else {"regions": tables}


def _merge_regions(regions: Sequence[Region], depth: int = 0) -> list[Sequence[Region]]:
    """Split `regions` by algorithm, allocator and schedule, until one table states each part."""
    if set(_parse_regions(_merge_tables([*map(_describe_region, regions)]))) == set(regions):
        return [regions]
    if depth == len(VARIANT_KEYS):
        return [[region] for region in regions]
    groups: dict[str, list[Region]] = {}
    for region in regions:
        groups.setdefault(region.variant[depth], []).append(region)
    return [part for group in groups.values() for part in _merge_regions(group, depth + 1)]


def _merge_tables(tables: Sequence[Table]) -> dict[str, Any]:
    """Return the union of the tables' variants, with the first table's limit on each setting."""
    merged: dict[str, Any] = {}
    for key in VARIANT_KEYS:
        merged[key] = [*dict.fromkeys(name for table in tables for name in table[key])]
    for table in tables:
        stated_settings = {key.rpartition("_")[2] for key in merged}
        merged |= {k: v for k, v in table.items() if k.rpartition("_")[2] not in stated_settings}
    return merged


def _describe_region(region: Region) -> dict[str, Any]:
    table: dict[str, Any] = {
        key: [name] for key, name in zip(VARIANT_KEYS, region.variant, strict=True)
    }
    if region.eta is not None:
        table["eta"] = [int(eta) if eta.is_integer() else eta for eta in region.eta]
    if region.alpha is not None:
        table["alpha"] = [float(a) if str(float(a)) == a else a for a in region.alpha]
    for key, full in INTEGER_KEYS.items():
        domain: Domain = getattr(region, key)
        if isinstance(domain, tuple):
            table[key] = [*domain]
            continue
        if domain[0] > full[0]:
            table[f"min_{key}"] = domain[0]
        if domain[-1] < full[-1]:
            table[f"max_{key}"] = domain[-1]
    if region.regimes != REGIMES:
        table["regimes"] = [*region.regimes]
    return table


def format_profile(table: Table) -> str:
    """Return a result of `build_profile_table` as TOML, whose values are also JSON."""
    if "regions" in table:
        return "\n\n".join(f"[[regions]]\n{format_profile(each)}" for each in table["regions"])
    return "\n".join(
        f"{key} = {msgspec.json.encode(value).decode().replace(',', ', ')}"
        for key, value in table.items()
    )
