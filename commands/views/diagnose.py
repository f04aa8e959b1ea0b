"""`diagnose`: the verdict, the instruments to see to and the findings, then a few lines a section."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from rich.text import Text

from robpca import Diagnosis
from robpca.diagnosis.attention import Attention
from robpca.diagnosis.findings import Finding, grouped
from robpca.report.sentences import angle_sentence, label_remark, rank_sentence
from robpca.wording import listing

from .compare import components_table, show_segments
from .outliers import show_detectors
from .screen import STYLES, Screen, text

MOST_COMPONENTS, MOST_INSTRUMENTS = 3, 6  # on one screen
FINDINGS_LINES = 8  # which come before the components, on a low screen


def show(diagnosis: Diagnosis, *written: Path | None, everything: bool = False) -> None:
    """On one screen, unless `everything` is asked for. What does not fit is named."""
    screen, comparison, attention = Screen(), diagnosis.components, diagnosis.analysis.attention
    components = comparison.count if everything else MOST_COMPONENTS
    with screen.held() as head:
        screen.title(diagnosis.table, diagnosis.verdict.upper(), diagnosis.verdict)
        _show_instruments(screen, attention, len(attention) if everything else MOST_INSTRUMENTS)
        screen.heading("Findings", "" if diagnosis.findings else "none")
    with screen.held() as table:
        screen.heading("Components", f"{comparison.count} ({comparison.reason})")
        components_table(screen, comparison, diagnosis.stability, components)
        screen.say(f"{angle_sentence(comparison)} {diagnosis.reconstruction.advice}", indent=2)
    with screen.held() as meaning:
        screen.heading("Meaning")
        meanings = enumerate(diagnosis.interpretation.components[:components], 1)
        rows = [(f"PC{i}", f"{own.summary} {label_remark(own)}") for i, own in meanings]
        screen.table(["", ""], rows, "lw")
    with screen.held() as rank:
        screen.heading("Rank", rank_sentence(diagnosis.rank, len(comparison.columns)))
    with screen.held() as foot:
        show_segments(screen, diagnosis.segments)
        show_detectors(screen, diagnosis.detectors)
        screen.footer(diagnosis.table, *written)

    sections = {"components": table, "meaning": meaning, "rank": rank}
    if everything:
        found = [line for finding in diagnosis.findings for line in _lines(screen, finding)]
        screen.write(*head, *found, *table, *meaning, *rank, *foot)
        return
    room = screen.height - len(head) - len(foot) - 1  # the last line names the sections that do not fit
    kept_back = len(table) if room - len(table) >= FINDINGS_LINES else 0
    body = _findings_within(screen, grouped(diagnosis.findings), room - kept_back)
    for name, lines in list(sections.items()):
        if len(body) + len(lines) <= room:
            body += sections.pop(name)
    screen.write(*head, *body, *foot)
    if sections:
        screen.say((f"--all also prints the {listing(list(sections))}.", "dim"))


def _show_instruments(screen: Screen, found: Sequence[Attention], most: int) -> None:
    if not found:
        return
    shown, rest = found[:most], found[most:]
    screen.heading("Instruments that need attention", f"and {len(rest):,} more with --all" if rest else "")
    names = [text((listing(own.finding.columns), STYLES[own.finding.severity])) for own in shown]
    rows = [(name, own.state, own.when) for name, own in zip(names, shown, strict=True)]
    brief = max(len(own.when) for own in shown) <= screen.console.width // 2
    screen.table(["", "", ""], rows, "wll" if brief else "wlw")


def _lines(screen: Screen, finding: Finding) -> list[Text]:
    with screen.held() as lines:
        screen.finding(finding)
    return lines


def _findings_within(screen: Screen, findings: Sequence[Finding], room: int) -> list[Text]:
    """The worst findings that fit so many lines, and always the first. The codes of the rest follow."""
    told: list[Text] = []
    rest: list[Text] = []
    for number, finding in enumerate(findings, 1):
        own = _lines(screen, finding)
        with screen.held() as after:
            _name_the_rest(screen, findings[number:])
        if told and len(told) + len(own) + len(after) > room:
            break
        told, rest = told + own, after
    return told + rest


def _name_the_rest(screen: Screen, findings: Sequence[Finding]) -> None:
    if findings:
        codes = {finding.code: STYLES[finding.severity] for finding in findings[::-1]}
        order = dict.fromkeys(finding.code for finding in findings)
        names = [part for code in order for part in ((code, codes[code]), ", ")][:-1]
        screen.say("Also: ", *names, (". See them with --all or --report.", "dim"), indent=2)
