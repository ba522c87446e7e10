"""From a trial's clocks to its line in trials.jsonl."""

from dataclasses import replace

from xbench.results.model import Trial
from xbench.trial.messages import Built, Failure, Goal, Timing


def warm_up(records: int | None, seconds: float) -> Goal:
    """One whole pass, or a few where they are very short."""
    return Goal(records, seconds=min(seconds / 8, 0.05))


def timed(blank: Trial, built: Built, warm: Timing, timing: Timing, other_load: float | None) -> Trial:
    """Latencies and the end of a pass come from the warm-up, which is never interrupted."""
    first, second = [*warm.latencies, None, None][:2]
    return replace(
        blank,
        records=timing.records // timing.passes,
        passes=timing.passes,
        seconds=timing.seconds,
        cpu_seconds=timing.cpu_seconds,
        start_s=built.start_s,
        build_s=built.build_s,
        first_batch_s=None if first is None else built.build_s + first,
        second_batch_s=second,
        further_batch_s=timing.further_s / timing.further_batches if timing.further_batches else None,
        pass_start_s=timing.pass_start_s / timing.passes,
        end_of_pass_s=warm.end_of_pass_s / warm.passes,
        utilisation=min(1, timing.steps_s / timing.stepped_s) if timing.steps_s else None,
        other_load=other_load,
    )


def failed(blank: Trial, failure: Failure) -> Trial:
    return replace(blank, status=failure.status, reason=failure.reason)
