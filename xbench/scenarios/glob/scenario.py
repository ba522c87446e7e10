"""The glob scenario's presets, ranking and exercises."""

from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from xbench.core.dataset import Dataset, DataSpec
from xbench.core.settings import Settings
from xbench.core.workloads.glob import GlobWorkload
from xbench.scenarios.base import REMOTE, Grid, Ranking, Scenario
from xbench.scenarios.exercises import DELIVER_ALL, FOLLOW_OR_REFUSE, Exercise
from xbench.scenarios.glob.generate import Tree

_NO_PATHS = GlobWorkload(root="", pattern="")


class Glob(Scenario[GlobWorkload]):
    workload = GlobWorkload
    about = "list the files that match a pattern: how long is the wait for the first name?"
    title = ("width", "depth", "files")
    presets: ClassVar[dict[str, list[Grid]]] = {
        "quick": [Grid({"files": [50]})],
        "standard": [Grid()],
        "classic": [Grid({"files": [50, 2500]}, question=1)],
        "storage": [Grid(REMOTE | {"files": [10]})],
    }
    ranking = Ranking.FIRST_BATCH
    # TensorFlow lists the files while it builds.
    builds_each_pass = True

    def plain_name(self, settings: Settings) -> str:
        return "file listing"

    def recipe(self, settings: Settings, scale: float) -> Tree:
        width = int(settings["width"])
        files = width * int(settings["files"])
        return Tree(_NO_PATHS, records=files, files=files, width=width, depth=int(settings["depth"]))

    def miniature(self, work: GlobWorkload, records: int) -> Tree:
        return Tree(_NO_PATHS, records=8, files=8, width=2, depth=work.pattern.count("/") or 1)

    def place(self, dataset: Dataset) -> str:
        assert isinstance(dataset.workload, GlobWorkload)
        return dataset.workload.root

    def columns(self, work: GlobWorkload) -> list[tuple[str, str]]:
        return [("path", "text")]

    def exercises(self, folder: Path) -> Iterator[Exercise]:
        yield Exercise("a partial batch", DELIVER_ALL, {"width": 3, "files": 7})
        yield Exercise("one file", DELIVER_ALL, {"width": 1, "depth": 1, "files": 1})

        tree = folder / "tree [é*]"
        for name in ("a b/1.txt", "a b/t", "a b/.2.txt", "a[1]/3.txt", "a1/deep/4.txt", ".git/5.txt"):
            (tree / name).parent.mkdir(parents=True, exist_ok=True)
            (tree / name).touch()
        escape = "Escape work.root, and skip names that start with a dot, as Python's glob does."
        yield Exercise("odd folder names and hidden files", escape, data=DataSpec(f"{tree}/*/*t"))
        yield Exercise("a recursive pattern", f"List files only. {FOLLOW_OR_REFUSE}", data=DataSpec(f"{tree}/**/*"))


SCENARIO = Glob()
