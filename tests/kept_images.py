"""Draws and decodes each generated image once. The same few serve every pipeline and format."""

import shutil
from dataclasses import replace
from functools import lru_cache

from xbench import ImageWorkload
from xbench.datasets.generate import write
from xbench.scenarios.image import gallery_builder
from xbench.scenarios.image.generate import Jpegs

_decode = gallery_builder.renditions


def renditions(encoded, work):
    return _renditions(encoded, work.size, work.antialias)


@lru_cache(512)
def _renditions(encoded, size, antialias):
    return _decode(encoded, ImageWorkload(size=size, antialias=antialias))


class Miniatures:
    """Writes a rehearsal's images once, and gives later rehearsals a copy."""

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
