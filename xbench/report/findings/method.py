"""How a run was measured, in brief. docs/method.md gives the reasons."""

from xbench.results.model import Manifest
from xbench.results.statistics import ALPHA, LEAST_ROUNDS, MARGIN


def method_points(manifest: Manifest) -> dict[str, str]:
    """Each paragraph, by its title."""
    points = {
        "Proof before rank": (
            "An untimed trial of each entry hashes every record; the count and the sum of the hashes must equal the "
            "dataset's, which are computed without any backend. Each timed pass checks its count. A pipeline that "
            "keeps the data in memory is not ranked."
        ),
        "Rate": (
            "Records over time for whole passes after a warm-up, each from iter() to its last record, delivered to "
            f"one Python consumer. A trial is a fresh process with at least {manifest.seconds:g} s of timed work, and "
            "a round is one trial of each entry. A rate is the geometric mean of its rounds; none is dropped. "
            "Every pass pays for starting an iterator, so short passes understate a pipeline that is slow to start."
        ),
        "Other clocks": (
            "The first batch includes building the pipeline, but not the framework's import or its one-off start. "
            "The end of a pass, from the last record until the iterator is done, stays out of the rate."
        ),
        "Turns and solo": (
            "In turns, a case's entries run in shuffled slices while the others are frozen, so that all meet the "
            "same changes in the machine's speed; absolute rates come out somewhat lower. Freezing would flatter "
            "an entry that waits, so such cases, among others, are measured solo: one entry after another."
        ),
        "Verdicts": (
            f"A {1 - ALPHA:.0%} t interval on the per-round log ratios, corrected for all pairs in the case (in a "
            "table with a named baseline, for the comparisons with it), but not across cases. Equivalent: it lies "
            f"within ±{MARGIN:.0%}. Faster or slower: it excludes 1, and the estimate is beyond {MARGIN:.0%}. "
            f"Otherwise, or with under {LEAST_ROUNDS} rounds, inconclusive, which does not mean equal. Intervals on "
            "a single entry's figures are uncorrected, and may overlap where the paired ratio is clear."
        ),
        "Cores and memory": (
            "Both cover the entry's whole process tree. CPU s/M is CPU seconds per million records. MiB (2²⁰ bytes) "
            "is the peak in the untimed trial, with mapped files and the framework's import counted apart."
        ),
    }
    if any(case.step_ms for case in manifest.plan):
        points["Utilisation"] = (
            "Step time over total time, the first batch left out, as in MLPerf Storage. The step is a sleep after "
            "each batch, shorter in proportion after a short batch. No accelerator took part."
        )
    points["Limits"] = (
        "These are measurements of particular pipelines, not of whole frameworks, and they leave out augmentation and "
        "the copy to an accelerator. Unless a case says otherwise, its files were in the page cache if they fit."
    )
    return points
