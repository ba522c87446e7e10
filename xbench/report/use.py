"""What a use of xbench, such as matrix or versus, tells the report: a view of each case, and an overview of the run."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from xbench.report.findings import notes
from xbench.report.findings.answer import answer
from xbench.report.findings.cautions import Caution, cautions
from xbench.report.layout.tables import ColumnGroup, main_columns
from xbench.report.render.document import Block
from xbench.results.model import Case, Manifest
from xbench.results.run import Run
from xbench.results.standings import Standings

# This follows the title of a case in which the frameworks' work is not equal.
UNEQUAL = "†"


@dataclass(frozen=True)
class CaseView:
    """Everything that is said of one case, in the terminal, the notebook and the reports alike."""

    standings: Standings
    # The case's name in words that a reader knows, as in "float CSV".
    title: str
    # These sentences say what was read, and how it was timed.
    conditions: Sequence[str]
    # These must be known before the answer means anything, such as whether loaders deliver the same data.
    premises: Sequence[str]
    # The answer is a sentence or two. It is None where the report's first screen has already given it.
    answer: str | None
    # These say what to do, and join the answer in a run's `recommendation`.
    advice: Sequence[str]
    # These say what the table doesn't show.
    remarks: Sequence[str]
    cautions: Sequence[Caution]
    columns: Sequence[ColumnGroup]
    # These blocks follow the table.
    evidence: Sequence[Block] = ()
    # These sentences of the advice are about slow storage. They may join the headline of a long run.
    storage_advice: Sequence[str] = ()
    # The contenders' work can't be equal, and the answer says how.
    is_unequal: bool = False

    @property
    def marked_title(self) -> str:
        """Return the title for a place that gives the case's figures without its answer."""
        return self.title + UNEQUAL if self.is_unequal else self.title

    @property
    def conclusions(self) -> list[str]:
        """Return the premises, the answer and the advice."""
        answers = [] if self.answer is None else [self.answer]
        return [*self.premises, *answers, *self.advice]


@dataclass(frozen=True)
class Overview:
    """What is said of a run as a whole."""

    title: str
    # The first screen is about these cases.
    leading: Sequence[CaseView]
    # The method's paragraphs on what is proven and what a rate means, by their titles.
    method: Mapping[str, str]
    # These sentences open the report, unless the leading cases are so few that their own answers do.
    headline: Sequence[str] = ()
    # These sentences follow either.
    perspective: Sequence[str] = ()
    # These blocks end the first screen.
    advice: Sequence[Block] = ()
    # These sections come before the cases, by their titles. An empty one is left out.
    sections: Mapping[str, Sequence[Block]] = field(default_factory=dict)


@dataclass(frozen=True)
class Use:
    """A subcommand that measures, with the functions that say what its runs show."""

    # The subcommand that repeats or resumes such a run.
    command: str
    view: Callable[[Run, Case], CaseView]
    overview: Callable[[Manifest, Sequence[CaseView]], Overview]

    def views(self, run: Run) -> list[CaseView]:
        return [self.view(run, case) for case in run.manifest.plan]


def common_view(standings: Standings, title: str) -> CaseView:
    """Return what can be said of any case, for a use to add to."""
    return CaseView(
        standings,
        title,
        conditions=notes.conditions(standings),
        premises=[],
        answer=answer(standings),
        advice=[],
        remarks=notes.remarks(standings),
        cautions=cautions(standings),
        columns=[main_columns],
    )
