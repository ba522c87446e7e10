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

_TARGET = f"{TARGET_UTILISATION:.0%}"
_SIMULATED = (
    "The step is simulated by a sleep, which frees the GIL and uses no CPU; a real step that needs either leaves "
    "less for loading."
)


def recommendation(standings: Standings, rows: Sequence[Row]) -> list[str]:
    step = f"a simulated {standings.case.step_ms:g} ms step"
    by_utilisation = best_first(rows, UTILISATION)
    fed = [row for row in by_utilisation if row[UTILISATION.column] >= TARGET_UTILISATION]
    if not fed:
        return [_shortfall(standings, by_utilisation[0], step), _SIMULATED]
    fed.sort(key=itemgetter(CPU.column))
    return [*_cheapest(standings, fed, step), _SIMULATED]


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


def _cheapest(standings: Standings, fed: Sequence[Row], step: str) -> list[str]:
    """`fed` reached the target, and runs from the least CPU time up."""
    choice, *costlier = fed
    merit = f"used the least CPU of the {len(fed)} entries that" if costlier else "is the only entry that"
    sentence = (
        f"Recommended for {step}: {choice.name}, which {merit} reached {_TARGET} utilisation. It reached "
        f"{_utilisation(choice)} on {words.cores(choice['cores'])} cores."
    )
    if standings.too_little:
        return [f"{sentence} {_provisional(standings)}"]

    surely_fed = [row for row in fed if row.estimate(UTILISATION.column).low >= TARGET_UTILISATION]
    if choice not in surely_fed:
        safer = f"{surely_fed[0].name} is the cheapest" if surely_fed else "there is no entry"
        sentence += f" Its interval reaches below {_TARGET}; {safer} whose interval does not."
    if not costlier:
        return [sentence]

    tied = [row for row in costlier if standings.gap(row, choice, CPU).verdict != "slower"]
    if tied:
        return [f"{sentence} Its CPU use can't be told from that of {names(tied)}."]
    runner_up = costlier[0]
    cost = standings.gap(runner_up, choice, CPU).format(" its CPU time", inverse=True)
    return [sentence, f"The next cheapest, {runner_up.name}, takes {cost}."]


def _shortfall(standings: Standings, best: Row, step: str) -> str:
    reached = best.estimate(UTILISATION.column)
    points_short = 100 * TARGET_UTILISATION - words.floor_percent(reached.value)
    sentence = (
        f"No entry reached {_TARGET} utilisation with {step}. The highest was that of {best.name}, "
        f"{_utilisation(best)}: {points_short:.1f} points short."
    )
    if standings.too_little:
        return f"{sentence} {_provisional(standings)}"
    if reached.high >= TARGET_UTILISATION:
        return f"{sentence} Its interval includes {_TARGET}, so it may yet suffice."
    return sentence


def _provisional(standings: Standings) -> str:
    return f"This is provisional: no verdict from {standings.too_little}."


def _utilisation(row: Row) -> str:
    return words.with_interval(row.estimate(UTILISATION.column), words.percent)
