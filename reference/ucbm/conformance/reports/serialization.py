"""Reports for programs: JSON, and JUnit XML for CI servers."""

lazy from xml.etree import ElementTree

import msgspec
from msgspec.structs import replace

from ucbm.conformance.reports.results import CaseResult, Report
from ucbm.conformance.reports.text import format_result
from ucbm.text import escape_unprintable

JUNIT_TAGS = {"fail": "failure", "error": "error", "skip": "skipped"}


def encode_json(report: msgspec.Struct) -> bytes:
    """Return `report`, field for field."""
    if isinstance(report, Report):
        report = replace(report, cases=tuple(replace(case, seconds=None) for case in report.cases))
    return msgspec.json.format(msgspec.json.encode(report)) + b"\n"


def encode_junit(report: Report) -> bytes:
    """Return one test for each case, and one for a verdict that no case explains. The diagnosed
    components are properties of the suite."""
    suite = ElementTree.Element("testsuite", name=f"ucbm check --level {report.level}")
    properties = ElementTree.SubElement(suite, "properties")
    ElementTree.SubElement(properties, "property", name="ucbm_version", value=report.ucbm_version)
    for component in report.components:
        for field in ("status", "expected", "observed"):
            name, value = f"components.{component.name}.{field}", getattr(component, field)
            ElementTree.SubElement(
                properties, "property", name=name, value=escape_unprintable(value)
            )
    suite.extend(map(_build_test_case, report.cases))
    if report.exit_status and not any(result.is_failure for result in report.cases):
        case = ElementTree.SubElement(suite, "testcase", name="verdict", classname="ucbm", time="0")
        ElementTree.SubElement(case, "failure", message=escape_unprintable(report.verdict))
    suite.set("tests", str(len(suite.findall("testcase"))))
    for total, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(total, str(len(suite.findall(f"testcase/{tag}"))))
    suite.set("time", f"{sum(result.seconds or 0 for result in report.cases):.3f}")
    if report.diagnosis:
        ElementTree.SubElement(suite, "system-out").text = escape_unprintable(report.diagnosis)
    ElementTree.indent(suite)
    return bytes(ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True)) + b"\n"


def _build_test_case(result: CaseResult) -> ElementTree.Element:
    name, time = escape_unprintable(result.name), f"{result.seconds or 0:.3f}"
    case = ElementTree.Element("testcase", name=name, classname=result.settings.kind, time=time)
    if result.finding is not None:
        tag, message = JUNIT_TAGS[result.status], escape_unprintable(result.finding.message)
        if result.known_failure:
            tag, message = "skipped", f"known failure: {message}"
        detail = ElementTree.SubElement(case, tag, message=message)
        detail.text = format_result(result) if result.is_failure else None
    return case
