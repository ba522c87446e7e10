"""A run as a program or a notebook gets it: its figures, and what they show."""

from functools import cached_property
from typing import Self

from xbench.report.findings import gate, loaders
from xbench.report.findings.cautions import case_cautions
from xbench.report.findings.sentences import answer, case_findings
from xbench.report.findings.standings import Standings
from xbench.report.layout.tables import terminal_table
from xbench.report.render import pages
from xbench.report.render.document import Block, Bullets, Heading, Paragraph, Table
from xbench.results import run


class Run(run.Run):
    """`path`, `summary`, `trials`, `recommendation` and `cautions` are public."""

    @classmethod
    def of(cls, stored: run.Run) -> Self:
        return cls(stored.path, stored.manifest, stored.lines)

    @cached_property
    def _cases(self) -> list[Standings]:
        return [Standings(self, case) for case in self.manifest.plan]

    @property
    def recommendation(self) -> str:
        """What to use, and why: a line for each case."""
        lines = []
        for standings in self._cases:
            sentences = [answer(standings), *loaders.fewest_workers(standings)]
            lines.append(self._of_case(standings, " ".join(sentences)))
        return "\n".join(lines)

    @property
    def cautions(self) -> list[str]:
        """Reasons to doubt the figures."""
        found = []
        for standings in self._cases:
            found += [self._of_case(standings, caution) for caution in case_cautions(standings)]
        return found

    def rulings(self, fail_if_slower: float | None) -> list[gate.Ruling]:
        if fail_if_slower is None:
            return []
        found = []
        for standings in self._cases:
            found += gate.rulings(standings, fail_if_slower)
        return found

    def _of_case(self, standings: Standings, text: str) -> str:
        return f"{standings.case.name}: {text}" if len(self._cases) > 1 else text

    def _repr_html_(self) -> str:
        return pages.html_fragment(self._blocks())

    def _blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for standings in self._cases:
            table = terminal_table(standings)
            right = [table.headers.index(header) for header in table.figure_headers if header in table.headers]
            reasons = [f"{row.name}: {row.status}: {row.text('reason')}" for row in standings.unexplained]
            blocks += [
                Heading(4, standings.case.name),
                Bullets([*loaders.agreement(standings), *reasons, *case_findings(standings)]),
                Table(table.headers, table.rows, right),
            ]
            blocks += [Paragraph(caution, "warning") for caution in case_cautions(standings)]
        return [*blocks, Paragraph(f"The full report is in {self.path}.", "note")]
