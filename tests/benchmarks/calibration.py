"""Known answers, at 10 rounds of 0.4 s."""

import tempfile
import time

from support import cli

import xbench
from xbench.calibration import answers

REPEATS = 20


def pairs():
    began = time.monotonic()
    turns = [answers.read_pairs("auto", rounds=10, seconds=0.4, seed=seed) for seed in range(REPEATS)]
    yield "one run of all three pairs, proofs included", "", f"{(time.monotonic() - began) / REPEATS:.0f} s", None
    count = sum(each.method == "turns" for each in turns)
    yield "known pairs measured in turns", "", f"{count} of {REPEATS}", None
    for pair in answers.PAIRS:
        ratios = [each.ratios[pair] for each in turns]
        right, values = sum(answers.is_right(pair, ratio) for ratio in ratios), [ratio.value for ratio in ratios]
        spread = f"read {min(values):.3f} to {max(values):.3f}"
        if pair.truth == 1:
            yield pair.title, "a winner in at most 1 of 20", f"in {REPEATS - right}; {spread}", right >= REPEATS - 1
        else:
            goal = "within ±4% in 18 of 20; never the wrong winner"
            yield pair.title, goal, f"in {right}; {spread}", right >= 18 and min(values) > 1
    solo = [answers.read_pairs("solo", rounds=10, seconds=0.4, seed=seed) for seed in range(2)]
    figures = f"{answers.resolution(turns):.1%} by turns, {answers.resolution(solo):.1%} solo (2 repeats)"
    yield "smallest difference resolved", "", figures, None


def waiters():
    for waiter in answers.WAITERS:
        found, rates = zip(*(answers.read_waiter(waiter, rounds=2, seconds=0.4, seed=n) for n in range(3)), strict=True)
        goal = f"found to wait; within {waiter.tolerance:.0%} of a plain loop"
        met = all(found) and all(abs(rate - 1) <= waiter.tolerance for rate in rates)
        yield waiter.title, goal, f"in {sum(found)} of 3; {min(rates):.3f} to {max(rates):.3f}", met


def standard():
    for preset, most in (("quick", 45), ("standard", 180)):
        with tempfile.TemporaryDirectory() as folder:
            began = time.monotonic()
            done = cli(
                "matrix",
                "--scenarios=csv,db",
                f"--preset={preset}",
                f"--out={folder}/run",
                env={"XBENCH_CACHE": folder},
            )
            took, summary = time.monotonic() - began, xbench.load(f"{folder}/run").summary
        what = f"`--scenarios csv,db --preset {preset}`, data generation included"
        yield what, f"{most} s or less", f"{took:.0f} s", done.returncode == 0 and took <= most
    in_turns = int((summary["method"] == "turns").sum())
    yield "its entries measured in turns", "all", f"{in_turns} of {len(summary)}", in_turns == len(summary)
