"""The result as JUnit XML: one test case for each check."""

from xml.etree import ElementTree

from chaos_agents.checks.findings import Finding
from chaos_agents.checks.judge import Result
from chaos_agents.report.text import details, printable

# Inconclusive is an error, not a skip, so that no dashboard shows it green.
_ELEMENTS = {"fail": "failure", "inconclusive": "error"}


def junit_xml(result: Result) -> bytes:
    verdicts = list(result.checks.values())
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        suites,
        "testsuite",
        name=result.campaign,
        tests=str(len(verdicts) + len(result.skipped)),
        failures=str(verdicts.count("fail")),
        errors=str(verdicts.count("inconclusive")),
        skipped=str(len(result.skipped)),
    )
    for check, verdict in result.checks.items():
        case = ElementTree.SubElement(suite, "testcase", classname=result.campaign, name=check)
        if findings := [finding for finding in result.findings if finding.check == check]:
            problem = ElementTree.SubElement(case, _ELEMENTS[verdict], message=printable(findings[0].message))
            problem.text = printable("\n\n".join(map(_told, findings)))
        if notes := result.notes_of(check):
            ElementTree.SubElement(case, "system-out").text = printable("\n\n".join(map(_told, notes)))
    for check, reason in result.skipped.items():
        case = ElementTree.SubElement(suite, "testcase", classname=result.campaign, name=check)
        ElementTree.SubElement(case, "skipped", message=reason)
    ElementTree.indent(suites)
    return bytes(ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)) + b"\n"


def _told(finding: Finding) -> str:
    lines = (f"  {label}: {text}" for label, text in details(finding, examples=3, evidence=20))
    return "\n".join([f"{finding.step}: {finding.message}" if finding.step else finding.message, *lines])
