"""Known answers, at 10 rounds of 0.4 s."""

import time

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
        readings = [answers.read_waiter(waiter, rounds=2, seconds=0.4, seed=seed) for seed in range(3)]
        found = [each.found_to_wait for each in readings]
        rates = [each.relative_rate for each in readings]
        goal = f"found to wait; within {waiter.tolerance:.0%} of a plain loop"
        met = all(found) and all(abs(rate - 1) <= waiter.tolerance for rate in rates)
        yield waiter.title, goal, f"in {sum(found)} of 3; {min(rates):.3f} to {max(rates):.3f}", met
