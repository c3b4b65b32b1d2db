"""Diagnose a recorded run, without an implementation to experiment on."""

from time import monotonic

from msgspec.structs import replace

from ucbm.conformance.cases.settings import Level
from ucbm.conformance.diagnosis.conclusion import conclude_diagnosis
from ucbm.conformance.diagnosis.measurement.analysis import Analysis
from ucbm.conformance.diagnosis.results import Diagnosis
from ucbm.conformance.diagnosis.transcripts import Transcript


def diagnose_transcript(
    transcript: Transcript, level: Level, tolerance: float, timeout_seconds: float = 2.0
) -> Diagnosis:
    """Return the components that differ in `transcript`, and faults only if no others fit it.

    The measurement samples the decisions of a long run. The search of the catalogue ends without
    a result after `timeout_seconds`.
    """
    deadline = monotonic() + timeout_seconds
    analysis = Analysis(tolerance)
    if transcript.pulls:
        analysis.add_transcript(transcript)
    diagnosis = conclude_diagnosis(analysis, level, deadline)
    if diagnosis.alternative_faults:
        return replace(diagnosis, faults=(), alternative_faults=False)
    return diagnosis
