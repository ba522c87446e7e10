from dataclasses import replace

from xbench.datasets.generate import Recipe
from xbench.scenarios.base import Grid, Scenario
from xbench.scenarios.exercises import Exercise

from .batches import hash_numbers
from .workload import ToyWorkload

PRESETS = {"quick": [Grid()], "standard": [Grid()], "classic": []}


class RandomNumbers(Recipe):
    format = "toy"

    def size_bytes(self):
        return 10 * self.records

    def write(self, folder, rng, tally):
        numbers = rng.integers(10**8, 10**9, self.records)
        path = folder / "numbers"
        path.write_text("TOY\n" + "".join(f"{number}\n" for number in numbers))
        tally(hash_numbers(numbers))
        return replace(self.layout, path=str(path)), [str(path)]


class Toy(Scenario):
    workload = ToyWorkload
    about = "multiply numbers"
    presets = PRESETS

    def recipe(self, settings, scale):
        return RandomNumbers(ToyWorkload(path=""), records=50)

    def miniature(self, work, records):
        return RandomNumbers(work, records)

    def exercises(self, folder):
        yield Exercise("a factor of three", "Multiply by work.factor.", {"factor": 3})


SCENARIO = Toy()
