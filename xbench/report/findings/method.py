"""How a run was measured, in brief. docs/method.md gives the reasons."""

from xbench.results.model import Manifest
from xbench.results.statistics import ALPHA, LEAST_ROUNDS, MARGIN
from xbench.trial.allocator import RETAINING

_OF_LOADERS = {
    "Proof before rank": (
        "An untimed trial sketches each record of each loader, and the records are paired off with those of the first "
        "loader, in any order and within --rtol and --atol. A part of the batch that changes from epoch to epoch, and "
        "an epoch too long to read whole, are compared by distribution only."
    ),
    "Rate": (
        "Records over time in a whole epoch, from iter() to its last record, estimated from a window where an epoch is "
        "long or endless. The build is timed apart. A trial is a fresh process, and a round is one trial of each "
        "entry. A rate is the geometric mean of its rounds; none is dropped."
    ),
}


def method_points(manifest: Manifest) -> dict[str, str]:
    """Each paragraph, by its title."""
    points = {
        "Proof before rank": (
            "An untimed trial of each entry hashes every record; the count and the sum of the hashes must equal the "
            "dataset's, which are computed without any backend. On large data the proof is bounded, and the case "
            "says how far it went. A pipeline that keeps the data in memory is not ranked."
        ),
        "Rate": _rate(manifest),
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
            f"A {1 - ALPHA:.0%} t interval on the per-round log ratios, corrected for the entry's rivals, and "
            "stretched to reach 1 unless it passes the correction for all pairs in the case. Faster or slower: it "
            f"excludes 1, and one rate is over {MARGIN:.0%} above the other. Equivalent: two one-sided tests, "
            f"uncorrected, show that neither is {MARGIN:.0%} above the other. "
            f"Otherwise, or with under {LEAST_ROUNDS} rounds, inconclusive, which does not mean equal. Intervals on "
            "a single entry's figures are uncorrected, and may overlap where the paired ratio is clear."
        ),
        "Cores and memory": (
            "Both cover the entry's whole process tree. CPU s/M is CPU seconds per million records. MiB (2²⁰ bytes) "
            "is the peak in the untimed trial, with mapped files and the framework's import counted apart."
        ),
    }
    if manifest.study.get("loaders"):
        points |= _OF_LOADERS
    if any(case.step for case in manifest.plan):
        points["Step"] = (
            "The step runs on each batch in the consumer's process, and the rate includes it. Each trial then times it "
            "on a few batches replayed; the headroom is that rate over the rate from end to end."
        )
    if any(case.step_ms for case in manifest.plan):
        points["Utilisation"] = (
            "Step time over total time, the first batch left out, as in MLPerf Storage. The step is a sleep after "
            "each batch, shorter in proportion after a short batch. No accelerator took part."
        )
    if any(case.settings.get("allocator") == "retain" for case in manifest.plan):
        variables = " ".join(f"{name}={value}" for name, (_, value) in RETAINING.items())
        points["Allocator"] = (
            "With allocator=retain, glibc keeps freed memory for reuse in every entry alike, so that no rate depends "
            f"on an accident of the heap's layout. To have the same in training, set {variables}."
        )
    if manifest.study.get("loaders"):
        return points
    points["Limits"] = (
        "These are measurements of particular pipelines, not of whole frameworks, and they leave out augmentation and "
        "the copy to an accelerator. Unless a case says otherwise, its files were in the page cache if they fit."
    )
    return points


def _rate(manifest: Manifest) -> str:
    span = (
        "On generated data, that of a long epoch. On other data, that of one whole pass, from iter() to its last "
        "record, estimated from a window where a pass is long."
    )
    if manifest.format_version == 1:
        span = "That of whole passes, so short ones understate a pipeline that is slow to start."
    return (
        f"Records over time, delivered to one Python consumer after a warm-up. {span} A trial is a fresh process with "
        f"at least {manifest.seconds:g} s of timed work, and a round is one trial of each entry. A rate is the "
        "geometric mean of its rounds; none is dropped."
    )
