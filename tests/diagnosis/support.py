"""Find an implementation's first failing trace, and diagnose it."""

from functools import reduce
from operator import or_

from tests.support.processes import get_standard_tasks
from tests.support.scopes import restrict_rules
from ucbm.conformance.cases.scope import FULL_SCOPE
from ucbm.conformance.diagnosis.diagnoser import FailedCase, diagnose
from ucbm.conformance.diagnosis.faults import FAULTS
from ucbm.conformance.diagnosis.freedoms import FREEDOMS
from ucbm.conformance.diagnosis.rules import REFERENCE
from ucbm.conformance.monitoring.environments import TraceEnvironment
from ucbm.conformance.monitoring.findings import Stop
from ucbm.conformance.monitoring.readings import TOLERANCE

UCB1_SCOPE = FULL_SCOPE.select(["ucb-m"], ["ucb1"], ["sweep"])


def combine_rules(*names):
    return reduce(or_, ((FAULTS | FREEDOMS)[name].rules for name in names), REFERENCE)


def find_failures(implementation, scope=FULL_SCOPE, max_horizon=1_000):
    """Return the first failing golden trace in `scope`, as a list, and the status of its `Stop`."""
    for trace in get_standard_tasks("exact"):
        if trace.settings in scope and trace.settings.horizon <= max_horizon:
            try:
                implementation.play(TraceEnvironment(trace))
            except Stop as stop:
                if stop.status in ("fail", "error"):
                    return [FailedCase(trace.as_case(), stop.finding.step)], stop.status
    return [], "pass"


def diagnose_rules(rules, scope=UCB1_SCOPE, level="exact", max_horizon=1_000):
    implementation = restrict_rules(rules, scope)
    failures, _ = find_failures(implementation, scope, max_horizon)
    return diagnose(implementation, scope, failures, level, TOLERANCE)


def get_differing_names(diagnosis):
    return {component.name for component in diagnosis.components if component.status == "differs"}


def get_component(diagnosis, name):
    return next(component for component in diagnosis.components if component.name == name)
