"""How long each preset measures. Each scenario holds the presets' cases."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Preset:
    about: str
    rounds: int
    # The least timed work in a trial: of any entry, and of one that may be its backend's best.
    seconds: float
    best_seconds: float
    # A user's loader gets longer, since a run has few of them.
    loader_seconds: float = 1
    # So much of a pass, and of a loader's epoch, is timed at most.
    pass_seconds: float = 2
    loader_pass_seconds: float = 30
    # The preset whose grids it runs, and how many records it generates relative to the usual.
    grids: str
    scale: float = 1
    # On large data, an untimed pass may stop after about this many records. None proves everything.
    proof_records: int | None = 2**15
    classic_pipelines: bool = False
    # A thorough preset sweeps workers and batch size, and enters one pipeline twice.
    thorough: bool = False
    # Its cases put their data on slow storage.
    is_slow: bool = False

    @property
    def asks_questions(self) -> bool:
        """Tell whether its grids are what it is for, so that they apply to a user's data too."""
        return self.grids not in ("quick", "standard")


PRESETS = {
    "quick": Preset(
        about="a check that all works; too few rounds for a verdict",
        rounds=2,
        seconds=0.05,
        best_seconds=0.05,
        loader_seconds=0.1,
        pass_seconds=0.5,
        loader_pass_seconds=5,
        grids="quick",
        scale=1 / 8,
        proof_records=2**13,
    ),
    "standard": Preset(about="the usual cases", rounds=10, seconds=0.1, best_seconds=0.45, grids="standard"),
    "classic": Preset(
        about="the old upstream benchmarks' five questions",
        rounds=5,
        seconds=0.15,
        best_seconds=0.25,
        grids="classic",
        classic_pipelines=True,
    ),
    "storage": Preset(
        about="listing, shards and images at a latency of 50 ms",
        rounds=5,
        seconds=0.1,
        best_seconds=0.1,
        # Most passes then end uncut, so their starts cast no doubt on them.
        pass_seconds=8,
        grids="storage",
        is_slow=True,
    ),
    "publish": Preset(
        about="more time and data, sweeps, a control, and everything proven",
        rounds=10,
        seconds=0.15,
        best_seconds=0.7,
        grids="standard",
        loader_seconds=3,
        pass_seconds=20,
        loader_pass_seconds=600,
        scale=2,
        proof_records=None,
        thorough=True,
    ),
}
