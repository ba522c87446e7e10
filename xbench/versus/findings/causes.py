"""Why each loader is no faster: what limits it, and the hottest lines of its code."""

from xbench.core.words import duration
from xbench.report import words
from xbench.report.layout import tables
from xbench.report.render.document import Block, Code, Paragraph, Span
from xbench.results.metrics import HEADROOM, TARGET_UTILISATION, UTILISATION
from xbench.results.model import HotLine
from xbench.results.result import Result
from xbench.results.standings import Standings

# A process, or all the CPUs, count as busy from this share of the time on.
_BUSY = 0.8
# These start methods add processes that load nothing: a resource tracker, and the fork server itself.
_HELPERS = {"spawn": 1, "forkserver": 2}
_PROFILE_NOTE = (
    "The hottest lines of your code, workers included. A line's share of the samples includes what it calls and what "
    "it waits for. The profiler can't see inside a tf.data graph."
)


def evidence(standings: Standings) -> list[Block]:
    title = Paragraph(Span("Why each is no faster", strong=True))
    return [title, tables.table(standings, [_columns]), *_profiles(standings)]


def _columns(standings: Standings, result: Result) -> tables.Cells:
    return {
        "limited by": tables.text(limit(standings, result)),
        "median wait": tables.figure(result.mean("wait_median_s"), duration),
        "p99 wait": tables.figure(result.mean("wait_p99_s"), duration),
        "cores to feed": tables.figure(result.cores_to_feed, words.hundredths),
    }


def limit(standings: Standings, result: Result) -> str:
    """Name what holds a loader back."""
    if _keeps_step_fed(result):
        return "the step"
    if result.cores >= _BUSY * standings.cpus:
        return "all the CPUs"
    main_cores = result.main_cores or 0
    if main_cores >= _BUSY:
        return _one_process(main_cores)
    workers = (result.proof.processes or 0) - _HELPERS.get(result.proof.start_method, 0)
    workers_cores = result.cores - main_cores
    if workers > 0 and workers_cores >= _BUSY * workers:
        return _one_process(workers_cores) if workers == 1 else "busy workers"
    is_at_work = result.cores > 1 - _BUSY
    if is_at_work and result.cores + (result.other_load or 0) >= _BUSY * standings.cpus:
        return "other programs"
    return "waiting"


def _one_process(cores: float) -> str:
    if cores >= 2 * _BUSY:
        return "busy threads"
    return "one busy process"


def _keeps_step_fed(result: Result) -> bool:
    headroom = result.estimate(HEADROOM)
    utilisation = headroom.reciprocal if headroom else result.estimate(UTILISATION)
    return utilisation is not None and utilisation.value >= TARGET_UTILISATION


def _profiles(standings: Standings) -> list[Block]:
    blocks: list[Block] = []
    for result in standings.results:
        if result.proof.hot_lines is None:
            continue
        lines = "\n".join(map(_hot_line, result.proof.hot_lines)) or "No sample fell in your own code."
        blocks += [Paragraph(Span(result.name, strong=True)), Code(lines, "text")]
    if not blocks:
        return []
    return [Paragraph(_PROFILE_NOTE, "note"), *blocks]


def _hot_line(line: HotLine) -> str:
    place = f"{line.share:.0%} {line.file}, line {line.line}"
    # A published report has the code only if the user asked for it.
    return f"{place}: {line.code}" if line.code else place
