"""Paragraphs and tables on the terminal. Nothing in a user's text is ever markup or a control code."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from robpca.diagnosis.findings import Finding, grouped
from robpca.io.table import TableSummary
from robpca.wording import count, printable

from ..streams import before_output, take_replaced

WIDEST = 120  # characters; longer lines are hard to read
USUAL_HEIGHT, LEAST_HEIGHT = 40, 24  # lines: of a screen that cannot be measured; of any
STYLES = {"error": "bold red", "warning": "bold yellow", "info": "cyan", "ok": "bold green"}


def text(*parts: str | tuple[str, str]) -> Text:
    """A part is plain, or comes with its style."""
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Text.assemble(*((printable(words), style) for words, style in pairs))


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit with status 1."""
        raise BrokenPipeError


class Screen:
    def __init__(self) -> None:
        before_output()
        self.console = _Console(markup=False, emoji=False, highlight=False)
        self.console.width = min(self.console.width, WIDEST)
        self._held: list[Text] | None = None

    @property
    def height(self) -> int:
        """The lines that show at once, with the prompt after them."""
        return max(self.console.height, LEAST_HEIGHT) - 1 if self.console.is_terminal else USUAL_HEIGHT

    @contextmanager
    def held(self) -> Iterator[list[Text]]:
        """Gather lines in place of printing them, so that a view can see what fits."""
        self._held = []
        yield self._held
        self._held = None

    def write(self, *lines: Text) -> None:
        if self._held is not None:
            self._held += lines
            return
        for line in lines:
            self.console.print(line, soft_wrap=True)

    def _print(self, content: Text | Table | Padding) -> None:
        """Rich pads cells to the full width, which would leave trailing spaces in a file."""
        for line in self.console.render_lines(content, pad=False):
            joined = Text.assemble(*((segment.text, segment.style or "") for segment in line))
            joined.rstrip()
            self.write(joined)

    def say(self, *parts: str | tuple[str, str], indent: int = 0) -> None:
        self._print(Padding(text(*parts), (0, 0, 0, indent), expand=False))

    def heading(self, title: str, remark: str = "") -> None:
        self.write(Text())
        self.say((title, "bold"), f"  {remark}")

    def table(self, header: Sequence[str], rows: Iterable[Sequence[str | Text]], align: str = "") -> None:
        """`align` has a letter for each column: l, r, or w for the columns that may wrap."""
        grid = Table(box=None, show_header=any(header), header_style="dim", padding=(0, 0, 0, 2))
        for title, how in zip(header, align.ljust(len(header), "r"), strict=True):
            grid.add_column(
                text(title), justify="right" if how == "r" else "left", no_wrap=how != "w", overflow="fold"
            )
        for row in rows:
            grid.add_row(*(cell if isinstance(cell, Text) else text(cell) for cell in row))
        self._print(grid)

    def title(self, table: TableSummary, verdict: str = "", style: str = "") -> None:
        size = f"{count(table.rows, 'row')}, {count(len(table.columns), 'column')}"
        name, outcome = (table.name, "bold"), (verdict, STYLES.get(style, ""))
        self.say(name, ": ", outcome, f" ({size})" if verdict else size)

    def findings(self, findings: Iterable[Finding]) -> None:
        for finding in grouped(findings):
            self.finding(finding)

    def finding(self, finding: Finding) -> None:
        severity = text((finding.severity.ljust(len("warning")), STYLES[finding.severity]))
        told = text((f"{finding.code}: ", "bold"), finding.message, (f" {finding.advice}", "dim"))
        self.table(["", ""], [(severity, told)], "lw")

    def footer(self, table: TableSummary, *written: Path | None) -> None:
        if table.remarks or any(written):
            self.write(Text())
        if table.remarks:
            self.say((f"Read: {'; '.join(table.remarks)}.", "dim"))
        if any(written):
            self.say("Wrote ", ", ".join(str(path) for path in written if path))
        if replaced := take_replaced():
            self.say(f"Replaced the earlier {replaced}.")
