"""The user's training step."""

from collections.abc import Callable
from typing import Any

from xbench.trial import user_code
from xbench.trial.board import RECORDS, Board
from xbench.trial.failures import failure_of
from xbench.trial.goals import Timing
from xbench.trial.messages import Failure, Replay
from xbench.trial.timing import CpuMeter

# For the workers of the pass that was dropped to fill their queues, and fall idle.
_SETTLE_S = 0.05


class Step:
    """Calling it runs the step on a batch. It keeps the first batch, which is likely a full one, to replay."""

    def __init__(self, target: str, records_in: Callable[[Any], int]) -> None:
        place, _, name = target.rpartition(":")
        try:
            self.function = user_code.function_in(place, name)()
        except Exception as error:
            raise _in_the_step(error) from None
        if not callable(self.function):
            raise Failure("failed", f"--step: {name}() must return the function to call on each batch")
        self.records_in = records_in
        self.kept: Any = None

    def __call__(self, batch: Any) -> None:
        if self.kept is None:
            self.kept = batch
        try:
            self.function(batch)
        except Exception as error:
            raise _in_the_step(error) from None

    def replay(self, seconds: float, board: Board) -> Replay | None:
        if self.kept is None:
            return None
        self._repeat(_SETTLE_S, board)
        meter = CpuMeter(board)
        timing = self._repeat(seconds, board)
        meter.charge(timing, timing.seconds)
        return Replay(timing.records / timing.seconds, timing.main_cpu_seconds / timing.seconds)

    def _repeat(self, seconds: float, board: Board) -> Timing:
        timing = Timing()
        size = self.records_in(self.kept)
        began = board.now()
        while not timing.records or timing.seconds < seconds:
            self(self.kept)
            timing.records += size
            timing.seconds = board.now() - began
            board.cells[RECORDS] = timing.records
        return timing


def _in_the_step(error: Exception) -> Failure:
    return Failure("failed", f"in the step: {failure_of(error, 'the step', is_users=True).reason}")
