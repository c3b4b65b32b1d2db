"""Diagnose every fault of the catalogue: `python -m tests.benchmarks.catalogue_names [ID …]`."""

import sys

from tests.diagnosis.support import find_failures, get_differing_names
from tests.support.processes import VariantImplementation
from ucbm.conformance.cases.scope import FULL_SCOPE
from ucbm.conformance.diagnosis.diagnoser import diagnose
from ucbm.conformance.diagnosis.faults import FAULTS
from ucbm.conformance.monitoring.readings import TOLERANCE

if __name__ == "__main__":
    names, named_count = sys.argv[1:] or [*FAULTS], 0
    for name in names:
        implementation = VariantImplementation(FAULTS[name].rules)
        failures, _ = find_failures(implementation, max_horizon=200_000)
        diagnosis = diagnose(implementation, FULL_SCOPE, failures, "exact", TOLERANCE)
        named_count += diagnosis.faults == (name,)
        print(name, sorted(get_differing_names(diagnosis)), *diagnosis.faults, flush=True)
    print(f"{named_count} of {len(names)} faults are named, and no other with them.")
