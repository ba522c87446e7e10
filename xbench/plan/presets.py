"""How long each preset measures. Each scenario holds the presets' cases."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Preset:
    about: str
    rounds: int
    seconds: float
    # Whose grids it runs, and how many records it generates relative to the usual.
    grids: str
    scale: float = 1
    classic_pipelines: bool = False
    # Sweep workers and batch size, and enter one pipeline twice.
    thorough: bool = False


PRESETS = {
    "quick": Preset("a check that all works; too few rounds for a verdict", 2, 0.05, "quick", scale=1 / 8),
    "standard": Preset("the usual cases", 5, 0.25, "standard"),
    "classic": Preset("the old upstream benchmarks' five questions", 5, 0.25, "classic", classic_pipelines=True),
    "publish": Preset("more rounds and data, sweeps, and a control", 20, 0.4, "standard", scale=4, thorough=True),
}
