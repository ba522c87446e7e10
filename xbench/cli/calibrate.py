"""`xbench calibrate`."""

from statistics import geometric_mean
from typing import Annotated

import typer

from xbench.cli import terminal


def calibrate(
    rounds: Annotated[int, typer.Option(min=2, help="Rounds in each run.", metavar="N")] = 10,
    seconds: Annotated[float, typer.Option(help="An entry's least timed work in a trial.", metavar="S")] = 0.4,
    repeats: Annotated[int, typer.Option(min=1, help="Times to repeat it all.", metavar="N")] = 1,
    cpus: Annotated[int | None, typer.Option(help="Hold every trial to this many CPUs.", metavar="N")] = None,
) -> None:
    """Measure pipelines with known answers, and say how small a difference this machine resolves."""
    from xbench.calibration import answers

    readings: dict[str, list[answers.Readings]] = {"auto": [], "solo": []}
    waits: dict[answers.Waiter, list[tuple[bool, float]]] = {waiter: [] for waiter in answers.WAITERS}
    with terminal.progress("Calibrating") as progress:
        for seed in range(repeats):
            choices = {"seconds": seconds, "cpus": cpus, "seed": seed}
            for step, (method, found) in enumerate(readings.items()):
                progress(3 * seed + step, 3 * repeats)
                found.append(answers.read_pairs(method, rounds=rounds, **choices))
            progress(3 * seed + 2, 3 * repeats)
            for waiter, results in waits.items():
                results.append(answers.read_waiter(waiter, rounds=2, **choices))

    by_method = {"turns": [each for each in readings["auto"] if each.method == "turns"], "solo": readings["solo"]}
    if fell_back := repeats - len(by_method["turns"]):
        terminal.warn(
            f"Warning: in {fell_back} of {repeats} runs the pipelines could not have a core to themselves, so turns "
            "were not used. Stop other programs and calibrate again."
        )
    rows = []
    for method, found in by_method.items():
        for pair in answers.PAIRS if found else ():
            ratios = [each.ratios[pair] for each in found]
            values = [ratio.value for ratio in ratios]
            low, high = (min(values), max(values)) if repeats > 1 else (ratios[0].low, ratios[0].high)
            right = f"{sum(answers.is_right(pair, ratio) for ratio in ratios)} of {len(ratios)}"
            rows.append(
                (
                    pair.title,
                    method,
                    f"{pair.truth:.2f}",
                    f"{geometric_mean(values):.3f}",
                    f"{low:.3f} to {high:.3f}",
                    right,
                )
            )
    terminal.table(
        ["known answer", "method", "truth", "read as", "range" if repeats > 1 else "95% interval", "right"], rows
    )
    terminal.say("Right: no winner between identical pipelines; within ±4% for the others.\n", "dim")

    cells = [
        (
            waiter.title,
            f"{sum(found for found, _ in results)} of {repeats}",
            f"{geometric_mean(rate for _, rate in results):.3f}",
        )
        for waiter, results in waits.items()
    ]
    terminal.table(["known answer", "found to wait", "rate / a plain loop's"], cells)
    smallest = [
        f"{answers.resolution(found):.1%} {'by turns' if method == 'turns' else method}"
        for method, found in by_method.items()
        if found
    ]
    terminal.say(f"\nThe smallest difference that this machine resolves, at {rounds} rounds of {seconds:g} s:")
    terminal.say(", ".join(smallest), "bold green")
