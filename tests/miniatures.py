"""Draws each rehearsal's images once, and gives later rehearsals a copy. They are the same for every pipeline."""

import shutil
from dataclasses import replace

from xbench.datasets.generate import write
from xbench.scenarios.image.generate import Jpegs


class Miniatures:
    def __init__(self, folder):
        self._folder = folder
        self._written = {}

    def write(self, scenario, recipe, folder, seed, *progress):
        if not (isinstance(recipe, Jpegs) and recipe.is_miniature):
            return write(scenario, recipe, folder, seed, *progress)
        # The real data's galleries play no part in a miniature.
        key = repr(replace(recipe, layout=replace(recipe.layout, galleries=()))), seed
        if key not in self._written:
            original = self._folder / str(len(self._written))
            self._written[key] = original, write(scenario, recipe, original, seed)
        original, dataset = self._written[key]
        shutil.copytree(original, folder)

        def moved(path):
            return path.replace(str(original), str(folder))

        files = list(map(moved, dataset.files))
        workload = replace(dataset.workload, files=files, galleries=tuple(map(moved, dataset.workload.galleries)))
        return replace(dataset, workload=workload, files=files, hashes=moved(dataset.hashes))
