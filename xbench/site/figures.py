"""From a trial's clocks to its line in trials.jsonl."""

from dataclasses import replace

from xbench.results.model import Case, Trial
from xbench.trial.messages import Built, Failure, Goal, Timing


def cut_off_s(case: Case) -> float | None:
    return 0.3 if case.short_warm_up else None


def warm_up(case: Case, records: int, seconds: float) -> Goal:
    """One whole pass, or more where they are short: tf.data's heaps take about 0.3 s to stop growing."""
    return Goal(records, seconds=min(seconds / 8, 0.05), cut_off_s=cut_off_s(case), twice_under_s=min(seconds, 0.2))


def timed(blank: Trial, built: Built, warm: Timing, timing: Timing, other_load: float | None) -> Trial:
    """Latencies and the end of a pass come from the warm-up, which is never interrupted."""
    first, second = [*warm.latencies, None, None][:2]
    return replace(
        blank,
        records=timing.records // timing.passes,
        passes=timing.passes,
        seconds=timing.seconds,
        cpu_seconds=timing.cpu_seconds,
        page_faults=timing.page_faults,
        start_s=built.start_s,
        build_s=built.build_s,
        first_batch_s=None if first is None else built.build_s + first,
        second_batch_s=second,
        further_batch_s=timing.further_s / timing.further_batches if timing.further_batches else None,
        pass_start_s=timing.pass_start_s / timing.passes,
        # A warm-up that was given up shows the teardown, but not the wait for the end of the data.
        end_of_pass_s=warm.end_of_pass_s / warm.passes + warm.cut_off * timing.end_of_pass_s / timing.passes,
        utilisation=min(1.0, timing.steps_s / timing.stepped_s) if timing.steps_s else None,
        other_load=other_load,
    )


def failed(blank: Trial, failure: Failure) -> Trial:
    return replace(blank, status=failure.status, reason=failure.reason)
