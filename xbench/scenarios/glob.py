"""glob: list the files that match a pattern."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from xbench.datasets import synthetic
from xbench.datasets.generate import Recipe, Tally
from xbench.datasets.synthetic import Chance
from xbench.records import hash_blobs
from xbench.scenarios import settings as shared
from xbench.scenarios.base import Grid, Scenario
from xbench.scenarios.settings import Setting, Settings
from xbench.workloads import GlobWorkload


@dataclass(frozen=True)
class Tree(Recipe[GlobWorkload]):
    width: int = 1
    depth: int = 1

    def size_bytes(self) -> int:
        return 4096 * self.width * self.depth + 300 * self.files

    def write(self, folder: Path, chance: Chance, tally: Tally) -> tuple[GlobWorkload, list[str]]:
        for branch in range(self.width):
            leaf = Path(f"branch-{branch}", *(f"level-{level}" for level in range(1, self.depth)))
            (folder / leaf).mkdir(parents=True)
            words = synthetic.letters(chance, self.files // self.width, 8)
            names = [f"{leaf}/{number:06}-{word.tobytes().decode()}.dat" for number, word in enumerate(words)]
            for name in names:
                (folder / name).touch()
            tally(hash_blobs(list(map(os.fsencode, names))))
        return GlobWorkload(root=str(folder), pattern="*/" * self.depth + "*.dat"), []


class Glob(Scenario[GlobWorkload]):
    about = "list the files that match a pattern: how long is the wait for the first name?"
    batch_form = "paths"
    settings = (
        Setting("width", 10, "branches in the tree", most=10**6, shapes_data=True),
        Setting("depth", 2, "folders from the root to a leaf", most=100, shapes_data=True),
        shared.files(500, "files in each leaf"),
        *shared.common(batch_size=1),
    )
    title = ("width", "depth", "files")
    presets: ClassVar[dict[str, list[Grid]]] = {
        "quick": [Grid({"files": [50]})],
        "standard": [Grid()],
        "classic": [Grid({"files": [100, 10_000]}, question=1, short_warm_up=True)],
    }
    # TensorFlow lists the files while it builds.
    builds_each_pass = True

    def recipe(self, settings: Settings, scale: float) -> Tree:
        width, total = int(settings["width"]), int(settings["width"]) * int(settings["files"])
        return Tree(GlobWorkload(root="", pattern=""), total, files=total, width=width, depth=int(settings["depth"]))

    def miniature(self, layout: GlobWorkload, records: int) -> Tree:
        return Tree(GlobWorkload(root="", pattern=""), 8, files=8, width=2, depth=layout.pattern.count("/") or 1)
