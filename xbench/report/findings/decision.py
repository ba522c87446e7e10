"""Which entry keeps a training step fed, and at what cost."""

from collections.abc import Sequence
from operator import itemgetter

from xbench.report import words
from xbench.report.findings.standings import (
    CPU,
    RATE,
    TARGET_UTILISATION,
    UTILISATION,
    Row,
    Standings,
    best_first,
    best_of_each_backend,
    names,
)
from xbench.results.statistics import MARGIN

TARGET = f"{TARGET_UTILISATION:.0%}"
_SIMULATED = (
    "The step is simulated by a sleep, which frees the GIL and uses no CPU; a real step that needs either leaves "
    "less for loading."
)


def is_fed(row: Row) -> bool:
    return row[UTILISATION.column] >= TARGET_UTILISATION


def cheapest_fed(rows: Sequence[Row]) -> list[Row]:
    """Those that reached the target, from the least CPU time up."""
    return sorted(filter(is_fed, rows), key=itemgetter(CPU.column))


def outcome(row: Row) -> str:
    return f"{_utilisation(row)} utilisation on {words.cores(row['cores'])} cores"


def recommendation(standings: Standings, rows: Sequence[Row]) -> list[str]:
    """The answer, and then what qualifies it."""
    step = f"a simulated {standings.case.step_ms:g} ms step"
    by_utilisation = best_first(rows, UTILISATION)
    fed = cheapest_fed(by_utilisation)
    if fed:
        answer = f"Recommended for {step}: {_choice(fed, by_utilisation)}"
    else:
        answer = _shortfall(standings, by_utilisation[0], step)
    if standings.too_little:
        return [f"{answer}; this is provisional, with no verdict from {standings.too_little}.", _SIMULATED]
    return [f"{answer}.", *_doubts(standings, fed), *_of_cursors(standings), _SIMULATED]


def headroom(standings: Standings, rows: Sequence[Row]) -> list[str]:
    """With a real step: what is still to be gained over each backend's best."""
    sentences = [f"Rates are from end to end, with the step {standings.case.step}."]
    for row in best_of_each_backend(rows, RATE).values():
        gain = row.estimate("headroom")
        if not gain.value:
            continue
        if gain.value > 1 + MARGIN and not gain.low <= 1:
            claim = f"a perfect loader would make training {words.with_interval(gain, words.times)} faster"
        else:
            claim = f"a perfect loader is not shown to make training faster: {words.with_interval(gain, words.times)}"
        sentences.append(f"In place of {row.name}, {claim}.")
    return sentences


def shortest_steps(standings: Standings, rows: Sequence[Row]) -> str:
    case = standings.case
    steps = []
    for backend, row in best_of_each_backend(rows, RATE).items():
        # Each rank has a consumer of its own, and so its share of the rate.
        records_per_step = min(case.batch_size * case.ranks, row["records"])
        seconds = records_per_step / row[RATE.column]
        steps.append(f"{words.duration(seconds)} for {backend}")
    return (
        f"Going by its best rate, the shortest step that a backend could feed at batch size {case.batch_size:,} is "
        f"about {words.join(steps)}, if loading overlaps the step fully; --set step_ms=N tests that."
    )


def _choice(fed: Sequence[Row], rows: Sequence[Row]) -> str:
    choice = f"{fed[0].name}, which reached {outcome(fed[0])}"
    if len(fed) > 1:
        choice += f", the least CPU of the {len(fed)} pipelines that reached {TARGET}"
    if fed[0].estimate(UTILISATION.column).low < TARGET_UTILISATION:
        choice += f", though its interval reaches below {TARGET}"
    possible = [row for row in rows if row not in fed and _may_be_fed(row)]
    if len(fed) == 1 and possible:
        choice += f"; {names(possible)} may reach {TARGET} too"
    return choice


def _may_be_fed(row: Row) -> bool:
    return row.estimate(UTILISATION.column).high >= TARGET_UTILISATION


def _doubts(standings: Standings, fed: Sequence[Row]) -> list[str]:
    """`fed` reached the target, and runs from the least CPU time up."""
    if len(fed) < 2:
        return []
    choice, *costlier = fed
    sentences = []
    surely_fed = [row for row in fed if row.estimate(UTILISATION.column).low >= TARGET_UTILISATION]
    if surely_fed and choice not in surely_fed:
        sentences.append(f"{surely_fed[0].name} is the cheapest whose whole interval is above {TARGET}.")

    tied = [row for row in costlier if standings.gap(row, choice, CPU).verdict != "slower"]
    if tied:
        return [*sentences, f"The CPU use of {choice.name} can't be told from that of {names(tied)}."]
    runner_up = costlier[0]
    cost = standings.gap(runner_up, choice, CPU).format(f" the CPU time of {choice.name}", inverse=True)
    return [*sentences, f"The next cheapest, {runner_up.name}, takes {cost}."]


def _of_cursors(standings: Standings) -> list[str]:
    cursors = best_first(standings.cursors, UTILISATION)
    if not cursors:
        return []
    best = (cheapest_fed(cursors) or cursors)[0]
    return [f"For reference, the raw cursor {best.name} reached {outcome(best)}."]


def _shortfall(standings: Standings, best: Row, step: str) -> str:
    points_short = 100 * TARGET_UTILISATION - words.floor_percent(best[UTILISATION.column])
    subject = "framework" if standings.cursors else "entry"
    sentence = (
        f"No {subject} reached {TARGET} utilisation with {step}: {best.name} came nearest, at {_utilisation(best)}, "
        f"{points_short:.1f} points short"
    )
    if _may_be_fed(best):
        sentence += ", and may yet suffice"
    return sentence


def _utilisation(row: Row) -> str:
    return words.with_interval(row.estimate(UTILISATION.column), words.percent)
