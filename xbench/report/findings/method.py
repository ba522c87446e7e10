"""How any run is measured, in brief. docs/method.md gives the reasons."""

from xbench.results.model import Manifest
from xbench.results.statistics import ALPHA, LEAST_LONG_ROUNDS, LEAST_ROUNDS, MARGIN
from xbench.trial.allocator import RETAINING


def method_points(manifest: Manifest) -> dict[str, str]:
    """Return each paragraph, by its title."""
    points = {
        "Rounds": (
            f"A trial is a fresh process with at least {manifest.seconds:g} s of timed work, and a round is one trial "
            "of each entry. A rate is the geometric mean of its rounds; none is dropped."
        ),
        "Other clocks": (
            "The first batch includes building the pipeline, but not the framework's import or its one-off start. "
            "The end of a pass, from the last record until the iterator is done, stays out of the rate."
        ),
        "Turns and solo": (
            "In turns, a case's entries run in shuffled slices while the others are frozen, so that all meet the "
            "same changes in the machine's speed; absolute rates come out 10 to 15% lower, so alone an entry can "
            "feed that much more than its figures say. Freezing would flatter "
            "an entry that waits, so such cases, among others, are measured solo: one entry after another."
        ),
        "Verdicts": (
            "A table's ratios and verdicts are against the entry marked baseline. Brackets hold a "
            f"{1 - ALPHA:.0%} confidence interval: a t interval on the per-round log ratios, corrected for the "
            "entry's rivals, and stretched to reach 1 unless it passes the correction for all pairs in the case. "
            f"Faster or slower: it excludes 1, and one rate is over {MARGIN:.0%} above the other. Equivalent: two "
            f"one-sided tests, uncorrected, show that neither is {MARGIN:.0%} above the other. "
            f"Otherwise, or with under {LEAST_ROUNDS} rounds ({LEAST_LONG_ROUNDS} of long epochs), inconclusive, "
            "which does not mean equal. Intervals on a single entry's figures are uncorrected, and may overlap where "
            "the paired ratio is clear."
        ),
        "Cores and memory": (
            "Both cover the entry's whole process tree. CPU s/M is CPU seconds per million records. MiB (2²⁰ bytes) "
            "is the peak in the untimed trial, with mapped files and the framework's import counted apart."
        ),
    }
    if any(case.step for case in manifest.plan):
        points["Step"] = (
            "The step runs on each batch in the consumer's process. Each trial then times it on a few batches "
            "replayed; the headroom is that rate over the rate from end to end."
        )
    if any(case.step_ms for case in manifest.plan):
        points["Utilisation"] = (
            "Step time over total time, the first batch left out, as in MLPerf Storage. The step is a sleep after "
            "each batch, shorter in proportion after a short batch. No accelerator took part."
        )
    if any(case.settings.get("allocator") == "retain" for case in manifest.plan):
        variables = " ".join(f"{name}={value}" for name, (_, value) in RETAINING.items())
        points["Allocator"] = (
            "With allocator=retain, glibc and Arrow keep freed memory for reuse in every entry, so that no rate "
            f"depends on an accident of the heap's layout. To have the same in training, set `{variables}`."
        )
    return points
