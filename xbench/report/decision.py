"""Which entry keeps a training step fed, and at what cost."""

from collections.abc import Sequence

from xbench.report import words
from xbench.report.standings import CPU, FED, RATE, UTILISATION, Row, Standings, best_of_each_backend, names, order
from xbench.results.statistics import LEAST_ROUNDS

SIMULATED = (
    "The step is simulated by a sleep, which frees the GIL and uses no CPU; a real step that needs either leaves "
    "less for loading."
)


def recommendation(case: Standings, rows: Sequence[Row]) -> list[str]:
    busiest = order(rows, UTILISATION)
    fed = sorted((row for row in busiest if row[UTILISATION.column] >= FED), key=lambda row: row[CPU.column])
    step = f"a simulated {case.step_ms:g} ms step"
    if not fed:
        return [_shortfall(busiest[0], step), SIMULATED]
    choice, *dearer = fed
    among = f"used the least CPU of the {len(fed)} entries that" if dearer else "is the only entry that"
    sentence = (
        f"Recommended for {step}: {choice.name}, which {among} reached {FED:.0%} utilisation. It reached "
        f"{_utilisation(choice)} on {words.cores(choice['cores'])} cores."
    )
    if choice.rounds < LEAST_ROUNDS:
        return [f"{sentence} This is provisional: no verdict from {words.count(choice.rounds, 'round')}.", SIMULATED]
    sure = [row for row in fed if row.estimate(UTILISATION.column).low >= FED]
    if choice not in sure:
        safer = f"{sure[0].name} is the cheapest" if sure else "there is no entry"
        sentence += f" Its interval reaches below {FED:.0%}; {safer} whose interval does not."
    if close := [row for row in dearer if case.gap(row, choice, CPU).verdict != "slower"]:
        return [f"{sentence} Its CPU use can't be told from that of {names(close)}.", SIMULATED]
    if dearer:
        cost = case.gap(dearer[0], choice, CPU).spelled(" its CPU time", inverse=True)
        return [sentence, f"The next cheapest, {dearer[0].name}, takes {cost}.", SIMULATED]
    return [sentence, SIMULATED]


def shortest_steps(case: Standings, rows: Sequence[Row]) -> str:
    """Each rank has a consumer of its own, and so its share of the rate."""
    steps = [
        f"{words.duration(min(case.batch_size * case.ranks, row['records']) / row[RATE.column])} for {backend}"
        for backend, row in best_of_each_backend(rows, RATE).items()
    ]
    return (
        f"Going by its best rate, the shortest step that a backend could feed at batch size {case.batch_size:,} is "
        f"about {words.listing(steps)}, if loading overlaps the step fully; --set step_ms=N tests that."
    )


def _shortfall(best: Row, step: str) -> str:
    reached = best.estimate(UTILISATION.column)
    sentence = (
        f"No entry reached {FED:.0%} utilisation with {step}. The highest was that of {best.name}, "
        f"{_utilisation(best)}: {100 * FED - float(words.percent(reached.value)[:-1]):.1f} points short."
    )
    if best.rounds < LEAST_ROUNDS:
        return f"{sentence} This is provisional: no verdict from {words.count(best.rounds, 'round')}."
    return sentence + (f" Its interval includes {FED:.0%}, so it may yet suffice." if reached.high >= FED else "")


def _utilisation(row: Row) -> str:
    return words.spread(row.estimate(UTILISATION.column), words.percent)
