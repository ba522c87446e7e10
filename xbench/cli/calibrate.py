"""`xbench calibrate`."""

from collections.abc import Sequence
from statistics import geometric_mean
from typing import TYPE_CHECKING, Annotated

import typer

from xbench.cli import terminal

if TYPE_CHECKING:
    from xbench.calibration.answers import Readings, Resolution, Waiter, WaiterReading

_ROUNDS = 10
_SECONDS = 0.4
_ROUNDS_HELP = f"Rounds in each run ({_ROUNDS}; for real pipelines, the standard preset's)."
_SECONDS_HELP = f"An entry's least timed work in a trial ({_SECONDS}; likewise)."


def calibrate(
    rounds: Annotated[int | None, typer.Option(min=2, help=_ROUNDS_HELP, metavar="N")] = None,
    seconds: Annotated[float | None, typer.Option(help=_SECONDS_HELP, metavar="S")] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Times to repeat the known answers.", metavar="N")] = 1,
    cpus: Annotated[int | None, typer.Option(help="Hold every trial to this many CPUs.", metavar="N")] = None,
) -> None:
    """Measure pipelines with known answers, and say how small a difference this machine resolves."""
    from xbench.calibration import answers

    known_rounds = rounds or _ROUNDS
    known_seconds = _SECONDS if seconds is None else seconds
    auto = []
    solo = []
    waits: dict[Waiter, list[WaiterReading]] = {waiter: [] for waiter in answers.WAITERS}
    with terminal.progress("Calibrating") as progress:
        for seed in range(repeats):
            progress(seed, repeats + 1)
            choices = {"seconds": known_seconds, "cpus": cpus, "seed": seed}
            auto.append(answers.read_pairs("auto", rounds=known_rounds, **choices))
            solo.append(answers.read_pairs("solo", rounds=known_rounds, **choices))
            for waiter, readings in waits.items():
                readings.append(answers.read_waiter(waiter, rounds=2, **choices))
        progress(repeats, repeats + 1)
        real = answers.read_real_pipelines(rounds=rounds, seconds=seconds, cpus=cpus)

    in_turns = [each for each in auto if each.method == "turns"]
    if len(in_turns) < repeats:
        terminal.warn(
            f"Warning: in {repeats - len(in_turns)} of {repeats} runs the pipelines could not have a core to "
            "themselves, so turns were not used. Stop other programs and calibrate again."
        )
    _print_pairs({"turns": in_turns, "solo": solo}, repeats)
    _print_waiters(waits)

    terminal.section("The smallest difference that this machine resolves:", None)
    terminal.say(f"  on real CSV pipelines: {_spell(real)}", "bold green")
    known = f"{answers.resolution(solo):.1%} solo"
    if in_turns:
        known = f"{answers.resolution(in_turns):.1%} by turns, {known}"
    terminal.say(f"  on the known answers' loops, at {known_rounds} rounds of {known_seconds:g} s: {known}")


def _print_pairs(by_method: dict[str, list["Readings"]], repeats: int) -> None:
    rows = []
    for method, readings in by_method.items():
        if readings:
            rows += _pair_rows(method, readings, repeats)
    spread = "range" if repeats > 1 else "95% interval"
    terminal.table(["known answer", "method", "truth", "read as", spread, "right"], rows)
    terminal.say("Right: no winner between identical pipelines; within ±4% for the others.", "dim")
    terminal.say()


def _pair_rows(method: str, readings: Sequence["Readings"], repeats: int) -> list[list[str]]:
    from xbench.calibration import answers

    rows = []
    for pair in answers.PAIRS:
        ratios = [each.ratios[pair] for each in readings]
        values = [ratio.value for ratio in ratios]
        spread = f"{ratios[0].low:.3f} to {ratios[0].high:.3f}"
        if repeats > 1:
            spread = f"{min(values):.3f} to {max(values):.3f}"
        right = sum(answers.is_right(pair, ratio) for ratio in ratios)
        reading = f"{geometric_mean(values):.3f}"
        rows.append([pair.title, method, f"{pair.truth:.2f}", reading, spread, f"{right} of {len(ratios)}"])
    return rows


def _print_waiters(waits: dict["Waiter", list["WaiterReading"]]) -> None:
    rows = []
    for waiter, readings in waits.items():
        found = sum(reading.found_to_wait for reading in readings)
        relative_rate = geometric_mean(reading.relative_rate for reading in readings)
        rows.append([waiter.title, f"{found} of {len(readings)}", f"{relative_rate:.3f}"])
    terminal.table(["known answer", "found to wait", "rate / a plain loop's"], rows)


def _spell(real: "Resolution") -> str:
    typical = f"{real.of_all:.1%} for a typical entry"
    if real.of_best is None:
        return typical
    return f"{real.of_best:.1%} between backends' best entries, {typical}"
