"""The gate's results as JUnit XML: a suite for each file, and a case for each rule."""

from __future__ import annotations

from collections.abc import Mapping
from xml.etree import ElementTree

from robpca.gate.outcome import GateResult
from robpca.wording import printable


def junit(results: Mapping[str, GateResult | str]) -> str:
    """A string in place of a result is the reason why that file could not be checked."""
    root = ElementTree.Element("testsuites", name="robpca")
    for file, result in results.items():
        name = printable(file)
        suite = ElementTree.SubElement(root, "testsuite", name=name)
        if isinstance(result, str):
            case = ElementTree.SubElement(suite, "testcase", classname=name, name="readable")
            ElementTree.SubElement(case, "error", message=printable(result))
        else:
            for outcome in result.rules:
                case = ElementTree.SubElement(suite, "testcase", classname=name, name=outcome.rule)
                if not outcome.passed:
                    failure = ElementTree.SubElement(
                        case, "failure", message=f"{outcome.value:g}, limit {outcome.limit:g}"
                    )
                    failure.text = "\n".join(map(printable, outcome.message.split("\n")))
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="utf-8", xml_declaration=True).decode() + "\n"
