"""Partial implementations: the scopes of typical ports, and C ports restricted to them."""

import subprocess
from contextlib import suppress
from functools import cache
from pathlib import Path
from random import Random

from tests.support.processes import ROOT, get_standard_tasks
from ucbm.conformance.cases.profile import parse_profile
from ucbm.conformance.check import CheckOptions, Session
from ucbm.conformance.diagnosis.variant import VariantPolicy
from ucbm.conformance.ports.implementation import InProcessImplementation

C_SOURCES = ROOT / "docs" / "ports" / "c"


def describe_scope(algorithm, allocator, schedule="sweep", **limits):
    names = {"algorithms": algorithm, "allocators": allocator, "schedules": schedule}
    return {key: value.split() for key, value in names.items()} | limits


SCOPES = {
    "embedded": describe_scope("ucb-m", "ucb1", eta=[1], max_arms=65_535, max_memory=8),
    "eight-bit": describe_scope("ucb-m", "ucb1", "queue", max_arms=255, max_memory=4),
    "50-4": describe_scope("ucb-m", "ucb1", eta=[1], arms=[50], memory=[4]),
    "3-2": describe_scope("ucb-m", "ucb1", eta=[1], arms=[3], memory=[2]),
    "20-5-queue": describe_scope("ucb-m", "ucb1", "queue", eta=[0.2], arms=[20], memory=[5]),
    "100-10-moss": describe_scope("ucb-m", "moss", arms=[100], memory=[10]),
    "9-8-moss": describe_scope("ucb-m", "moss", "queue", arms=[9], memory=[8]),
    "10-3-thompson": describe_scope("ucb-m", "thompson", arms=[10], memory=[3]),
    "two-slots": describe_scope("ucb-m", "ucb1 moss", memory=[2]),
    "four-slots": describe_scope("ucb-m qucb-m", "ucb1", eta=[1], memory=[4]),
    "sixteen-slots": describe_scope("ucb-m", "ucb1", eta=[0.5], memory=[16], max_arms=1000),
    "powers-of-two": describe_scope("ucb-m", "moss", memory=[2, 4, 8], max_arms=64),
    "bounded": describe_scope("ucb-m", "ucb1", "sweep queue", regimes=["bounded"]),
    "short-horizon": describe_scope("ucb-m", "ucb1 moss thompson", max_horizon=300),
    "fixed-horizon": describe_scope("ucb-m", "ucb1", arms=[10], memory=[3], horizon=[1000]),
    "12-4-capped": describe_scope("ucb-m", "moss", arms=[12], memory=[4], max_horizon=5000),
    "thompson": describe_scope("ucb-m", "thompson", "queue", max_memory=4, max_horizon=100_000),
    "reservoir": describe_scope("qucb-m", "ucb1", alpha=[0.205], eta=[1], max_memory=8),
    "reservoir-3": describe_scope("qucb-m", "moss", "queue", alpha=[0.347], memory=[3]),
    "reservoir-thompson": describe_scope("qucb-m", "thompson", memory=[2], max_horizon=20_000),
    "by-algorithm": {
        "allocators": ["ucb1"],
        "regions": [
            {"algorithms": ["ucb-m"], "schedules": ["sweep"], "max_memory": 8},
            {"algorithms": ["qucb-m"], "schedules": ["queue"], "max_memory": 3},
        ],
    },
}


@cache
def get_scope(name):
    return parse_profile(SCOPES[name]).scope


def restrict(build, is_supported):
    """Return an implementation that skips the other settings, with no hint in its reason."""

    def build_restricted(settings, rng):
        if not is_supported(settings):
            raise NotImplementedError
        return build(settings, rng)

    return InProcessImplementation(build_restricted)


def restrict_rules(rules, scope, seed=None):
    """Return a variant of the reference. With `seed`, Thompson has its own generator."""
    shared_slots, own_rng = {}, Random(seed)

    def build(settings, rng):
        rng = rng if seed is None else own_rng
        return VariantPolicy(settings, rules, rng, shared_slots=shared_slots)

    return restrict(build, scope.__contains__)


class _FirstFailure(Exception):
    pass


def check_until_failure(implementation, level, include_limits=True):
    """Return the report of a check that ends at its first failure, with no diagnosis."""

    def stop_at_failure(outcome):
        if outcome.result.is_failure:
            raise _FirstFailure

    session = Session(implementation, CheckOptions(level=level), stop_at_failure)
    with suppress(_FirstFailure):
        for task in get_standard_tasks(level):
            if include_limits or task.settings.horizon < 10_000:
                session.play_standard_case(task)
        session.play_generated_cases(include_limits=include_limits)
    return session.build_report()


def format_c_condition(scope):
    """Return a C expression that holds if the adapter's `start` line is inside `scope`."""
    return " || ".join(f"({' && '.join(_list_c_terms(region))})" for region in scope.regions)


def _list_c_terms(region):
    keys = "algorithm", "allocator", "schedule"
    terms = [f'strstr(start, " {key}={getattr(region, key)}")' for key in keys]
    for key in ("memory", "horizon", "eta", "arms" if region.algorithm == "ucb-m" else "alpha"):
        value, domain = f'read_setting(" {key}=")', getattr(region, key)
        if isinstance(domain, range):
            terms.append(f"{value} >= {domain[0]} && {value} <= {domain[-1]}")
        elif domain is not None:
            terms.append(f"({' || '.join(f'{value} == {each}' for each in domain)})")
    if region.regimes == ("bounded",):
        terms.append('read_setting(" memory=") < read_setting(" arms=")')
    return terms


def compile_c_object(source, path, *flags):
    command = ["cc", "-O1", "-c", "-x", "c", f"-I{C_SOURCES}", *flags, "-", "-o", path]
    subprocess.run(command, input=source.encode(), check=True)
    return path


def compile_adapter(scope, path, announces_memory=True):
    """Compile the example adapter, with a skip for every case outside `scope`."""
    source = (C_SOURCES / "adapter.c").read_text()
    source = replace_once(source, 'read_setting(" version=") == 1', format_c_condition(scope))
    if not announces_memory:
        source = replace_once(source, ".on_memory = write_memory,", "")
    return compile_c_object(source, path)


def compile_policy(mutation, path, *flags):
    """Compile the example policy, after the (old, new) replacements in `mutation`."""
    source = (C_SOURCES / "ucb_m.c").read_text()
    for old, new in mutation:
        source = replace_once(source, old, new)
    return compile_c_object(source, path, *flags)


def link_port(adapter_path: Path, policy_path: Path) -> Path:
    path = policy_path.with_name(f"{policy_path.stem}-{adapter_path.stem}")
    subprocess.run(["cc", adapter_path, policy_path, "-o", path, "-lm"], check=True)
    return path


def replace_once(source, old, new):
    assert source.count(old) == 1, old
    return source.replace(old, new)


RECOMMEND = "sub->counts[slot] > sub->counts[best]"
COUNT = "sub->counts[policy->pulled]++;"
DOUBLE = "sub->budget *= 2;"
NARROW_MUTANTS = {
    f"{name}-{bits}-bits": [(old, new.replace("NARROW", f"uint{bits}_t"))]
    for name, old, new in [
        ("arm", "return sub->arms[policy->pulled];", "return (NARROW)sub->arms[policy->pulled];"),
        ("position", "int64_t position;", "NARROW position;"),
        ("clock", "t = (real)sub->clock,", "t = (real)(NARROW)sub->clock,"),
        (
            "count",
            COUNT,
            "sub->counts[policy->pulled] = (NARROW)(sub->counts[policy->pulled] + 1);",
        ),
        ("budget", DOUBLE, "sub->budget = (NARROW)(2 * sub->budget);"),
        ("most-played", RECOMMEND, "(NARROW)sub->counts[slot] > (NARROW)sub->counts[best]"),
    ]
    for bits in (8, 16)
} | {
    "budget-capped": [(DOUBLE, "if (sub->budget < 16384) sub->budget *= 2;")],
}
MUTANTS = NARROW_MUTANTS | {
    "constant": [("sqrt(2 * log(t) / u)", "sqrt(2.2 * log(t) / u)")],
    "count-plus-one": [("sqrt(2 * log(t) / u)", "sqrt(2 * log(t) / (u + 1))")],
    "own-count": [("sqrt(2 * log(t) / u)", "sqrt(2 * log(t / u) / u)")],
    "biased-mean": [("s / u + sqrt(fmax", "s / (u + 1) + sqrt(fmax")],
    "moss-slots": [("log(b / (m * u))", "log(b / ((m + 1) * u))")],
    "posterior": [("1 + s, 1 + u - s", "1 + s, 2 + u - s")],
    "last-slot-ignored": [
        (
            "slot < sub->size; slot++)\n        if (sub->counts",
            "slot < sub->size - 1; slot++)\n        if (sub->counts",
        )
    ],
    "best-sum": [(RECOMMEND, "sub->sums[slot] > sub->sums[best]")],
    "best-mean": [
        (RECOMMEND, "sub->sums[slot] * sub->counts[best] > sub->sums[best] * sub->counts[slot]")
    ],
    "forwards-slot": [("return sub->arms[best];", "return sub->arms[best ? 1 : 0];")],
    "stale-list": [("if (run->position == 0) run->excluded_arm = incumbent;", "")],
    "list-comparison": [("n < run->excluded_arm ? n", "n <= run->excluded_arm ? n")],
    "queue-stuck": [("run->waiting[run->front] = evicted_arm;", "(void)evicted_arm;")],
    "h0-floor": [("(run->arms - 2) / (sub->size - 1) + 1", "(run->arms - 1) / (sub->size - 1)")],
    "budget-tripled": [(DOUBLE, "sub->budget *= 3;")],
    "budget-added": [(DOUBLE, "sub->budget += config->memory * (config->memory + 2);")],
    "sums-kept": [("sub->sums[slot] = 0;", "")],
    "incumbent-kept": [
        (
            "for (int64_t slot = 0; slot < sub->size; slot++) {\n        sub->counts",
            "for (int64_t slot = 1; slot < sub->size; slot++) {\n        sub->counts",
        )
    ],
    "pool-floor": [
        ("ceil(pow(length, config->alpha))", "fmax(2, floor(pow(length, config->alpha)))")
    ],
    "rounds-capped": [("ldexp(ceil(base), round)", "ldexp(ceil(base), round < 6 ? round : 6)")],
}
